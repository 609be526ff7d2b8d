"""A user's own models: from what was typed or passed, to something that any worker can build."""

import hashlib
import inspect
import pickle
import sys
import tokenize
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from sklearn.base import clone

from ftd_ray.data import UserError
from ftd_ray.models.base import Params
from ftd_ray.models.own import OwnRegressor, import_source, search_working_folder
from ftd_ray.study.fits import CONFIG_KEYS
from ftd_ray.study.helpers import Helpers, is_installed
from ftd_ray.study.spaces import Distributions, distributions


@dataclass(frozen=True)
class OwnModel:
    """An estimator, with the space to search."""

    pickled: bytes
    """The estimator on its way to a worker, with any code not installed. It is never stored."""
    source: str
    space: Distributions
    version: str
    """Changes with the estimator's arguments and code, so that stale trials are not reused."""
    in_script: bool
    """Whether its class is defined where no other process can import it."""
    helpers: Helpers

    @classmethod
    def of(cls, name: str, given: Any) -> Self:
        """Take `module:Class`, `file.py:Class` or an estimator, alone or paired with a space."""
        estimator, space = given if isinstance(given, tuple) else (given, None)
        try:
            source = ""
            if isinstance(estimator, str):
                estimator, source = _import(estimator)
            estimator = clone(estimator() if isinstance(estimator, type) else estimator)
            space = distributions(getattr(estimator, "space", {}) if space is None else space)
            _check(estimator, space)
            classes = {type(part) for part in (estimator, *estimator.get_params().values())}
            local = _local_modules(classes)
            code = _sources(local)
            packages = [module.__package__ for module in local if module.__package__]
            helpers = Helpers.imported_by([*code.values(), source], packages)
            pickled = _pickle(estimator, local)
        except Exception as error:  # the user's own code may raise anything
            message = f"cannot use {name}: {type(error).__name__}: {error}"
            raise UserError(message, kind="own-model", option="models") from error
        texts = [*code.values(), *(t for t in helpers.files.values() if t not in code.values())]
        about = f"{type(estimator)} {sorted(estimator.get_params().items())} {texts}"
        version = hashlib.sha256(about.encode()).hexdigest()
        in_script = any(kind.__module__ == "__main__" for kind in classes)
        return cls(pickled, source, space, version, in_script, helpers)

    def build(self, point: Params) -> OwnRegressor:
        return OwnRegressor(pickle.loads(self.pickled).set_params(**point), self.source)


def _import(reference: str) -> tuple[Any, str]:
    """The class or estimator that a reference names, and its file's text if the run must keep it.

    That is so for a file, and for a module that is neither installed nor part of a package.
    """
    location, _, attribute = reference.rpartition(":")
    search_working_folder()
    source = ""
    if not location.endswith(".py"):
        module = import_module(location)
        if module.__package__ == "" and not _is_installed(module):
            location = module.__file__ or ""
    if location.endswith(".py"):
        with tokenize.open(Path(location).expanduser()) as file:
            module = import_source(source := file.read())
    return reduce(getattr, attribute.split("."), module), source


def _check(estimator: Any, space: Mapping[str, Any]) -> None:
    if not all(hasattr(estimator, method) for method in ("fit", "predict")):
        raise TypeError("a regressor needs the methods fit and predict")
    if hasattr(estimator, "predict_proba"):
        raise TypeError("it is a classifier, not a regressor")
    if "<locals>" in type(estimator).__qualname__:
        raise TypeError("a class that is defined within a function could never be loaded again")
    if unknown := sorted(set(space) - set(estimator.get_params())):
        raise ValueError(f"its space names {unknown[0]!r}, which is not one of its arguments")
    if reserved := sorted(set(space) & set(CONFIG_KEYS)):
        raise ValueError(f"an argument called {reserved[0]!r} cannot be searched")


def _local_modules(classes: set[type]) -> list[ModuleType]:
    """Those of the classes' modules that workers may lack."""
    modules = [sys.modules[name] for name in sorted({kind.__module__ for kind in classes})]
    return [module for module in modules if not _is_installed(module)]


def _sources(modules: list[ModuleType]) -> dict[str, str]:
    found = {}
    for module in modules:
        with suppress(OSError, TypeError):  # a notebook has no file
            found[module.__name__] = inspect.getsource(module)
    return found


def _pickle(estimator: Any, local: list[ModuleType]) -> bytes:
    """The estimator, with the classes and functions that it uses from its `local` modules."""
    from ray import cloudpickle

    with ExitStack() as stack:
        for package in {sys.modules.get(m.__name__.partition(".")[0], m) for m in local}:
            cloudpickle.register_pickle_by_value(package)
            stack.callback(cloudpickle.unregister_pickle_by_value, package)
        return bytes(cloudpickle.dumps(estimator))


def _is_installed(module: ModuleType) -> bool:
    return is_installed(module.__name__, getattr(module, "__file__", None))

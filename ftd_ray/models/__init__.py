"""Scikit-learn estimators, each with its search space. To add one, add a file and a line here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from ftd_ray.models.base import Model


class Entry(NamedTuple):
    module: str
    estimator: str
    trials: int
    """How many a standard study gives it."""
    fixed: tuple[tuple[str, Any], ...] = ()
    """Constructor arguments that the name stands for."""
    network: bool = False
    """Whether it trains in the torch loop, and so can run under Ray Train."""
    needs_text: bool = False


def _text_model(encoder: str) -> Entry:
    return Entry("mdl", "MDLRegressor", 2, (("encoder", encoder),), network=True, needs_text=True)


# Modules are imported on first use: predicting with a ridge should not wait for torch.
REGISTRY = {
    "mean": Entry("mean", "MeanRegressor", 1),
    "ridge": Entry("ridge", "RidgeRegressor", 8),
    "svm": Entry("svm", "SVMRegressor", 12),
    "elm": Entry("elm", "ELMRegressor", 12),
    "ssa-elm": Entry("ssa_elm", "SSAELMRegressor", 3),
    "rbfnn": Entry("rbfnn", "RBFNNRegressor", 12),
    "lstm": Entry("lstm", "LSTMRegressor", 2, network=True),
    "dnn": Entry("dnn", "DNNRegressor", 2, network=True),
    "gp": Entry("gp", "GPRegressor", 1),
    "catboost": Entry("boosting", "BoostedTreesRegressor", 3),
    "extra-trees": Entry("extra_trees", "ExtraTreesRegressor", 3),
    "mdl-lstm": _text_model("lstm"),
    "mdl-gru": _text_model("gru"),
    "mdl-lstm-sa": _text_model("lstm-sa"),
    "mdl-msa": _text_model("msa"),
}


def model_class(name: str) -> "type[Model]":
    entry = REGISTRY[name]
    found: type[Model] = getattr(import_module(f"ftd_ray.models.{entry.module}"), entry.estimator)
    return found


def __getattr__(attribute: str) -> Any:
    for name, entry in REGISTRY.items():
        if entry.estimator == attribute:
            return model_class(name)
    raise AttributeError(f"module 'ftd_ray.models' has no attribute {attribute!r}")

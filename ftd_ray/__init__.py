"""Compare, explain and serve models of concrete freeze-thaw damage."""

from importlib import import_module
from typing import Any

# Resolved on first use, so that `ftd --help` does not wait for pandas, torch or Ray.
_EXPORTS = {
    "UserError": "data",
    "forecast": "durability",
    "grade": "durability",
    "load": "api",
    "load_table": "data",
    "run_study": "study.api",
    "simulate": "data",
    "suggest": "design",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name == "models":
        return import_module("ftd_ray.models")
    if name not in _EXPORTS:
        raise AttributeError(f"module 'ftd_ray' has no attribute {name!r}")
    return getattr(import_module(f"ftd_ray.{_EXPORTS[name]}"), name)

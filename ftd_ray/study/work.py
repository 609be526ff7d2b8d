"""What a worker does with a fit. It is plain code: the backend brings in Ray."""

import time
from contextlib import suppress
from importlib import import_module

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from ftd_ray.data.storage import pack
from ftd_ray.explain.lasso import top_inputs
from ftd_ray.models import entry, model_class
from ftd_ray.models.backend import Backend, OutOfTimeError
from ftd_ray.models.base import Model
from ftd_ray.predictor.calibration import BASELINE
from ftd_ray.predictor.curves import PhysicalCurves
from ftd_ray.study.fits import FINAL, PAPER, FitResult, FitSpec
from ftd_ray.study.plan import Plan

FEWER_INPUTS = 6
LONG_FIT_SECONDS = 120.0
"""A network fit that is estimated to take longer is worth Ray Train's checkpoints."""


def work(plan: Plan, fit: FitSpec, backend: Backend) -> FitResult:
    """The outcome of a fit. A model that fails is a result like any other, not an exception."""
    started = time.time()
    try:
        backend.check_time()
        estimator = plan.estimator(fit.model, fit.trial, fit.point)
        estimator = estimator.for_saving() if fit.split == FINAL else estimator
        started = time.time()  # loading a library is no part of what a trial costs
        with threadpool_limits(1):
            X = _inputs(plan, fit)
            fitted = _fit(plan, fit, estimator, X, backend)
            predictions = [] if fit.split == FINAL else _predict(plan, fit, fitted, X)
        return FitResult(
            "complete",
            time.time() - started,
            predictions,
            histories=[model.history_ for model in fitted if hasattr(model, "history_")],
            model=pack(fitted[0].state()) if fit.split == FINAL else b"",
            note=_missing_cuda(backend),
        )
    except OutOfTimeError:
        return FitResult("timeout", time.time() - started)
    except Exception as error:
        return FitResult("failed", time.time() - started, error=f"{type(error).__name__}: {error}")


def load_libraries(model: str) -> None:
    """Import what a model needs, so that its first fit takes no longer than the others."""
    with suppress(ImportError):  # `work` reports it as the fit's failure
        model_class(model)
        if entry(model).network:
            import_module("ftd_ray.models.network.loop")


def wants_ray_train(plan: Plan, fit: FitSpec, gpu: bool = False) -> bool:
    """Whether Ray Train, which takes seconds to start, is asked for or would repay them."""
    settings = plan.settings
    if not entry(fit.model).network:
        return False
    wanted = gpu or settings.train_workers > 1 or fit.model in settings.ray_train
    if wanted and fit.split == FINAL and not settings.time_limit:
        return True
    estimator = plan.estimator(fit.model, fit.trial, fit.point)
    return estimator.seconds(plan.table.inputs) > LONG_FIT_SECONDS


def fewer_inputs(plan: Plan, rows: np.ndarray, groups: np.ndarray) -> list[str]:
    """The inputs that the user named, or the top ones by LASSO on `rows`; always the cycles."""
    table = plan.table
    names = plan.fewer_inputs or top_inputs(
        table.inputs.iloc[rows], table.targets.iloc[rows], groups[rows], FEWER_INPUTS
    )
    if table.spec.cycles is None or table.spec.cycles in names:
        return names
    return [*(plan.fewer_inputs or names[:-1]), table.spec.cycles]


def _missing_cuda(backend: Backend) -> str:
    if backend.device == "cpu":
        return ""
    import torch

    if torch.cuda.is_available():
        return ""
    return f"A GPU was reserved, but torch {torch.__version__} cannot use it: the CPU did the work."


def _inputs(plan: Plan, fit: FitSpec) -> pd.DataFrame:
    if fit.inputs == "source":
        sources = pd.get_dummies(plan.table.identity["source"], prefix="source id", dtype=float)
        return pd.concat([plan.table.inputs, sources], axis=1)
    return plan.table.inputs


def _fit(plan: Plan, fit: FitSpec, model: Model, X: pd.DataFrame, backend: Backend) -> list[Model]:
    Y, groups = plan.table.targets.to_numpy(), plan.groups(fit.split)
    subsets = [plan.splits[fit.split][k].train for k in fit.folds]
    if plan.settings.preset == "paper-mdl":  # the paper drops rows that lack a target
        subsets = [rows[~np.isnan(Y[rows]).any(axis=1)] for rows in subsets]
    if fit.inputs != "fewer":
        return model.fit_each(X, Y, groups, subsets, backend)
    fitted = []
    for rows in subsets:
        kept, each = fewer_inputs(plan, rows, groups), clone(model)
        if texts := each.get_params().get("text_columns"):
            each.set_params(text_columns=[name for name in texts if name in kept])
        fitted += each.fit_each(X[kept], Y, groups, [rows], backend)
    return fitted


def _predict(plan: Plan, fit: FitSpec, fitted: list[Model], X: pd.DataFrame) -> list[np.ndarray]:
    knots, predictions = [] if fit.model == BASELINE else plan.knots, []
    for k, model in zip(fit.folds, fitted, strict=True):
        rows = X if fit.split == PAPER else X.iloc[plan.splits[fit.split][k].test]
        predictions.append(PhysicalCurves.through(rows, plan.table.spec, knots).predict(model))
        if not np.isfinite(predictions[-1]).all():
            raise ArithmeticError("some predictions are not finite")
    return predictions

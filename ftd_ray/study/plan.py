"""All that follows from a table and the settings, before any model is fitted."""

import zlib
from dataclasses import dataclass

import numpy as np

from ftd_ray.data import Table, UserError, headers
from ftd_ray.data.splits import Fold, grouped_folds
from ftd_ray.evaluation.selection import HeldOut
from ftd_ray.models import REGISTRY, model_class
from ftd_ray.models.base import Model, Params
from ftd_ray.predictor.calibration import BASELINE
from ftd_ray.predictor.curves import choose_knots
from ftd_ray.study import presets
from ftd_ray.study.ledger import FINAL, PAPER
from ftd_ray.study.settings import Settings

LEAST_GROUPS = 3
_LEAST_SOURCES = 5
"""For sources to be held out without being asked for."""
_PLURAL = {"mix": "mixes", "source": "sources", "rows": "rows"}


@dataclass(frozen=True)
class Plan:
    table: Table
    settings: Settings
    models: tuple[str, ...]
    holdout: str
    """The split behind the headline scores."""
    search: str
    """The split that trials are scored on: `holdout`, except in paper A's protocol."""
    splits: dict[str, list[Fold]]
    knots: list[float]
    fewer_inputs: list[str]
    """As the user named them, if they did."""

    @classmethod
    def of(cls, table: Table, settings: Settings) -> "Plan":
        holdout, seed = _holdout(table, settings), settings.seed
        labels = table.groups("label")
        splits = {FINAL: [Fold(np.arange(len(table)), np.arange(0))]}
        for name in dict.fromkeys([holdout, "mix" if holdout == "rows" else "rows"]):
            groups = table.groups(name)
            if name == holdout or groups.max() + 1 >= LEAST_GROUPS:
                count = min(presets.folds(settings), groups.max() + 1)
                splits[name] = grouped_folds(groups, count, seed, labels)
        search, knots = holdout, choose_knots(table.spec, table.inputs)
        if settings.preset in presets.PAPER_MODELS:
            splits[PAPER], knots = [_paper_split(table, settings)], []
        if settings.preset == "paper-mdl":
            train = splits[PAPER][0].train
            inner = grouped_folds(train, presets.folds(settings), seed, labels[train])
            search, splits["rows"] = "rows", [Fold(train[a], train[b]) for a, b in inner]
        names = table.spec.input_names
        fewer = [headers.require(name, names, "--fewer-inputs") for name in settings.fewer_inputs]
        return cls(table, settings, _models(table, settings), holdout, search, splits, knots, fewer)

    @property
    def objective(self) -> str:
        return "mae" if self.settings.preset == "paper-mdl" else "rmse"

    def groups(self, split: str) -> np.ndarray:
        """The grouping that a split's inner splits follow."""
        return self.table.groups({FINAL: self.holdout, PAPER: "rows"}.get(split, split))

    def held_out(self, split: str, folds: int | None = None) -> HeldOut:
        """The test rows of a split's first `folds` folds, or of all."""
        tests = [fold.test for fold in self.splits[split][:folds]]
        rows, Y = np.concatenate(tests), self.table.targets.to_numpy()
        fold = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
        scale = np.where((spread := np.nanstd(Y, axis=0)) > 0, spread, 1.0)
        return HeldOut(rows, fold, self.groups(split)[rows], Y[rows], scale, self.objective)

    def seed(self, model: str, trial: int) -> int:
        entropy = [self.settings.seed, zlib.crc32(model.encode()), trial]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 1)

    def estimator(self, model: str, trial: int, point: Params) -> Model:
        kind = model_class(model)
        estimator = kind(**dict(REGISTRY[model].fixed), **kind.arguments(point))
        filled = {
            "cycles": self.table.spec.cycles,
            "text_columns": self.table.spec.text_names,
            "random_state": self.seed(model, trial),
            "encoder_update": self.settings.encoder_update,
        }
        filled = {name: filled[name] for name in estimator.get_params() if name in filled}
        estimator.set_params(**filled | presets.paper_arguments(self.settings, model))
        return estimator


def _holdout(table: Table, settings: Settings) -> str:
    spec, counts = table.spec, table.identity.nunique().to_dict() | {"rows": len(table)}
    if settings.holdout == "source" and not spec.source:
        raise UserError("--holdout source needs the column of sources: name it with --source")
    by_source = spec.source and not spec.cycles and counts["source"] >= _LEAST_SOURCES
    holdout = settings.holdout or ("source" if by_source else "mix")
    if counts[holdout] < (needed := max(settings.folds or 0, LEAST_GROUPS)):
        raise UserError(
            f"holding out whole {_PLURAL[holdout]} in {needed} folds takes at least {needed} of "
            f"them, but the table has {counts[holdout]}"
        )
    return holdout


def _models(table: Table, settings: Settings) -> tuple[str, ...]:
    names = settings.models or presets.PAPER_MODELS.get(settings.preset, tuple(REGISTRY))
    if not table.spec.text_names:
        if needy := [name for name in settings.models if REGISTRY[name].needs_text]:
            raise UserError(f"{needy[0]} needs a text column: name one with --text")
        names = tuple(name for name in names if not REGISTRY[name].needs_text)
    return tuple(dict.fromkeys([BASELINE, *names]))


def _paper_split(table: Table, settings: Settings) -> Fold:
    from sklearn.model_selection import train_test_split

    share, labels = presets.PAPER_TEST_SHARE[settings.preset], table.groups("label")
    sizes = np.bincount(labels)
    stratified = (
        settings.preset == "paper-mdl" and sizes.min() > 1 and len(sizes) < share * len(table)
    )
    parts = train_test_split(
        np.arange(len(table)),
        test_size=share,
        random_state=settings.seed,
        stratify=labels if stratified else None,
    )
    return Fold(*map(np.sort, parts))

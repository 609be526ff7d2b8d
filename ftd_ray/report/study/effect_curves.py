"""The figure of the winner's accumulated local effects and partial dependence."""

from collections.abc import Iterable, Iterator

import pandas as pd
from matplotlib.artist import Artist

from ftd_ray.data import Target
from ftd_ray.explain.effects import accumulated_local_effects, partial_dependence
from ftd_ray.predictor import Predictor
from ftd_ray.report.figures.canvas import Plot, name_panels, panel_letters, panels, span, swatch
from ftd_ray.report.figures.style import BLUE, GREY, INK, ORANGE, Look
from ftd_ray.report.study.scores import explanation_title, no_skill_note, sample_rows
from ftd_ray.report.wording import file_name, in_units, labels, wrap

_MOST_INPUTS = 6
_LOOKS: dict[str, tuple[str, Look]] = {
    "ale": ("Accumulated local effect (ALE)", {"color": BLUE, "linestyle": "-"}),
    "partial_dependence": ("Partial dependence", {"color": ORANGE, "linestyle": "--"}),
}


class EffectCurves:
    """Computes an input's curves once, for all targets."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        per_mix = 1 if predictor.knots else 4  # a whole curve costs more than a row
        self._X = sample_rows(predictor, 100 * per_mix, 1000)
        self._few = sample_rows(predictor, 20 * per_mix, 200)
        self._curves: dict[str, pd.DataFrame] = {}

    def plots(self, target: Target, ranking: Iterable[str]) -> Iterator[Plot]:
        """A panel for each of the first numeric inputs of `ranking`; nothing if none varies."""
        predictor, spec = self._predictor, self._predictor.spec
        varied = self._X.select_dtypes("number").nunique()
        names = [name for name in ranking if varied.get(name, 0) > 1][:_MOST_INPUTS]
        if not names:
            return
        curves = {name: self._of(name).xs(spec.targets.index(target), 1, 1) for name in names}
        numbers = pd.concat(curves, names=["input"])
        figure, axes = panels(len(names), 3, 1.8, margin=0.1)
        for ax, (name, curve) in zip(axes, curves.items(), strict=True):
            ax.axhline(0, color=INK, linewidth=0.5)
            for column, (_, look) in _LOOKS.items():
                ax.plot(curve[column], **look, marker="o", markersize=2.5)
            tested = self._X[name].dropna().unique()
            ax.plot(
                tested,
                0 * tested + 0.02,
                "|",
                color=GREY,
                mew=0.5,
                transform=ax.get_xaxis_transform(),
            )
            ax.set(xlabel=wrap(labels(spec)[name], panel_letters(ax)), ylim=span(numbers, 0.1))
        name_panels(axes, [""] * len(axes))
        figure.supylabel(in_units("Effect", target))
        caption = (
            f"How the predicted {target.name} follows each leading input, around its mean and on "
            "one scale. Prefer ALE: it moves an input only a little from each tested mix. Partial "
            "dependence sets it to every value in every mix, so where the two differ, it has asked "
            f"about mixes unlike those tested. Ticks mark the values in {len(self._X):,} rows."
        ) + no_skill_note(predictor, target)
        key: dict[str, Artist] = {title: swatch(**look) for title, look in _LOOKS.values()}
        title = explanation_title("Effect curves", predictor, target)
        name = file_name("effect-curves", spec, target)
        yield Plot(name, caption, figure, numbers.reset_index(), title, key)

    def _of(self, name: str) -> pd.DataFrame:
        if name not in self._curves:
            predict = self._predictor.values
            both = {
                "ale": accumulated_local_effects(predict, self._X, name),
                "partial_dependence": partial_dependence(predict, self._few, self._X[name]),
            }
            self._curves[name] = pd.concat(both, axis=1)
        return self._curves[name]

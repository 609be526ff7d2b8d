"""Paper A's multimodal network: the dense network, joined by one encoder per text column."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ftd_ray.models.backend import Backend
from ftd_ray.models.base import Sample, derived
from ftd_ray.models.dnn import DNNRegressor
from ftd_ray.models.features import Recipe, with_words
from ftd_ray.models.network.encoders import ENCODERS, Encoder
from ftd_ray.models.network.fitted_encoder import FittedEncoder
from ftd_ray.models.network.texts import TrainingTexts
from ftd_ray.models.tokens import LONG_TEXT_TOKENS, TextColumn, distinct_texts, mean_length

MOST_TOKENS_READ = 4_000_000
FEWEST_EPOCHS = 10


@dataclass(eq=False, repr=False)
class MDLRegressor(DNNRegressor):
    """`DNNRegressor` with an `encoder` per text column: "lstm", "gru", "lstm-sa" or "msa".

    `text_columns` defaults to every column that is not numeric. `encoder_update="step"` updates
    the encoders after every batch, as the paper does; "epoch" is many times faster where texts
    repeat. The `copies` share their encoders.
    """

    encoder: str = "lstm"
    encoder_update: str = "epoch"
    word_dropout: float = 0.1
    copies: int = field(default=2, kw_only=True)

    _epochs_on_1000_rows: ClassVar[int] = 40

    def token_weights(self, X: pd.DataFrame) -> pd.DataFrame:
        """One line per token: `row` and `position` (both from 0), `column`, `token`, `weight`."""
        check_is_fitted(self)
        lines = []
        for name, encoder in self._encoders.items():
            codes, distinct = distinct_texts(X[name])
            weighed = [encoder.weigh(text) for text in distinct]
            for row, code in enumerate(codes):
                lines += [(row, name, place, *pair) for place, pair in enumerate(weighed[code])]
        frame = pd.DataFrame(lines, columns=["row", "column", "position", "token", "weight"])
        return frame.sort_values("row", kind="stable", ignore_index=True)

    @classmethod
    def _fit_together(
        cls, models: Sequence[Self], samples: Sequence[Sample], backend: Backend
    ) -> None:
        """Fit the models one by one, as each sample has its own vocabulary and encoders."""
        for model, sample in zip(models, samples, strict=True):
            super()._fit_together([model], [sample], backend)

    def seconds(self, X: pd.DataFrame) -> float:
        texts = self._training_texts(X)
        encoders = texts.seconds_per_epoch(self.batch_size) if texts else 0
        return self._epochs(X) * (self._head_seconds(X, texts.width if texts else 0) + encoders)

    def _text_names(self, X: pd.DataFrame) -> list[str]:
        if self.text_columns is None:
            return list(X.select_dtypes(exclude=["number", "bool"]).columns)
        if missing := [name for name in self.text_columns if name not in X]:
            raise ValueError(f"text_columns names columns that X lacks: {missing}")
        return list(self.text_columns)

    def _learn_features(self, X: pd.DataFrame) -> Recipe:
        """Also learn word indicators for long texts, in whose middle an encoder may miss a word."""
        long = [name for name in self._text_names(X) if mean_length(X[name]) > LONG_TEXT_TOKENS]
        return with_words(super()._learn_features(X), X, [] if self._as_published else long)

    def _epochs(self, X: pd.DataFrame) -> int:
        epochs = super()._epochs(X)
        if self.epochs is not None or self._as_published or not (texts := self._training_texts(X)):
            return epochs
        affordable = self.effort * MOST_TOKENS_READ / (texts.tokens_per_epoch(self.batch_size) + 1)
        return min(epochs, max(FEWEST_EPOCHS, round(affordable)))

    def _training_texts(self, X: pd.DataFrame) -> TrainingTexts | None:
        if self.encoder_update not in ("epoch", "step"):
            raise ValueError(f"encoder_update is 'epoch' or 'step', not {self.encoder_update!r}")
        columns = [TextColumn.learn(X[name]) for name in self._text_names(X)]
        every_step = self.encoder_update == "step"
        word_dropout = 0.0 if self._as_published else self.word_dropout
        return (
            TrainingTexts(self._encoder(), columns, every_step, word_dropout) if columns else None
        )

    def _learn_texts(self, X: pd.DataFrame, groups: np.ndarray) -> TrainingTexts | None:
        texts = self._training_texts(X)
        vocabularies = [each.vocabulary for each in texts.columns] if texts else []
        self.vocabularies_ = dict(zip(self._text_names(X), vocabularies, strict=True))
        if not texts or self._as_published or _wording_crosses_groups(texts, groups):
            return texts
        # A new group will bring new wording, so recognising the old must not come easily.
        return replace(texts, rate_limit=0.002, word_dropout=min(3 * self.word_dropout, 0.5))

    def _encoder(self) -> Encoder:
        if self.encoder not in ENCODERS:
            raise ValueError(f"encoder must be one of {list(ENCODERS)}, not {self.encoder!r}")
        return ENCODERS[self.encoder]

    def _predict(self, X: pd.DataFrame) -> np.ndarray:
        features = [encoder.features(X[name]) for name, encoder in self._encoders.items()]
        return self._average(np.hstack([self._inputs(X), *features]))

    @derived
    def _encoders(self) -> dict[str, FittedEncoder]:
        return {
            name: FittedEncoder(self._encoder(), self.encoders_, number, vocabulary)
            for number, (name, vocabulary) in enumerate(self.vocabularies_.items())
        }


def _wording_crosses_groups(texts: TrainingTexts, groups: np.ndarray) -> bool:
    """Whether most rows have all their texts in common with a row of another group."""
    wording = [each.text_of_row for each in texts.columns]
    return bool((pd.Series(groups).groupby(wording).transform("nunique") > 1).mean() > 0.5)

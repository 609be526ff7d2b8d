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
from ftd_ray.models.network.encoders import ENCODERS, FEATURES, Encoder
from ftd_ray.models.network.reader import Reader
from ftd_ray.models.network.reading import Reading
from ftd_ray.models.network.tokens import Field, distinct_texts

MOST_TOKENS_READ = 4_000_000
FEWEST_EPOCHS = 10


@dataclass(eq=False, repr=False)
class MDLRegressor(DNNRegressor):
    """`encoder` is "lstm", "gru", "lstm-sa" or "msa". The rest is as in `DNNRegressor`.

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
        for name, reader in self._readers.items():
            codes, texts = distinct_texts(X[name])
            weighed = [reader.weigh(text) for text in texts]
            for row, code in enumerate(codes):
                lines += [(row, name, place, *pair) for place, pair in enumerate(weighed[code])]
        frame = pd.DataFrame(lines, columns=["row", "column", "position", "token", "weight"])
        return frame.sort_values("row", kind="stable", ignore_index=True)

    @classmethod
    def _fit_together(
        cls, models: Sequence[Self], samples: Sequence[Sample], backend: Backend
    ) -> None:
        """One by one: each sample has its own vocabulary and encoders."""
        for model, sample in zip(models, samples, strict=True):
            super()._fit_together([model], [sample], backend)

    def seconds(self, X: pd.DataFrame) -> float:
        reading = self._read(X)
        width = X.shape[1] + FEATURES * len(self._texts(X))
        encoders = reading.seconds_per_epoch(self.batch_size) if reading else 0
        return self._epochs(X) * (self._head_seconds(len(X), width) + encoders)

    def _texts(self, X: pd.DataFrame) -> list[str]:
        if self.text_columns is None:
            return list(X.select_dtypes(exclude=["number", "bool"]).columns)
        if missing := [name for name in self.text_columns if name not in X]:
            raise ValueError(f"text_columns names columns that X lacks: {missing}")
        return list(self.text_columns)

    def _epochs(self, X: pd.DataFrame) -> int:
        epochs = super()._epochs(X)
        if self.epochs is not None or self._as_published or not (reading := self._read(X)):
            return epochs
        affordable = (
            self.effort * MOST_TOKENS_READ / (reading.tokens_per_epoch(self.batch_size) + 1)
        )
        return min(epochs, max(FEWEST_EPOCHS, round(affordable)))

    def _read(self, X: pd.DataFrame) -> Reading | None:
        if self.encoder_update not in ("epoch", "step"):
            raise ValueError(f"encoder_update is 'epoch' or 'step', not {self.encoder_update!r}")
        fields = [Field.learn(X[name]) for name in self._texts(X)]
        every_step = self.encoder_update == "step"
        word_dropout = 0.0 if self._as_published else self.word_dropout
        return Reading(self._encoder(), fields, every_step, word_dropout) if fields else None

    def _learn_texts(self, X: pd.DataFrame, groups: np.ndarray) -> Reading | None:
        reading = self._read(X)
        vocabularies = [each.vocabulary for each in reading.fields] if reading else []
        self.vocabularies_ = dict(zip(self._texts(X), vocabularies, strict=True))
        if not reading or self._as_published or _wording_crosses_groups(reading, groups):
            return reading
        # A new group will bring new wording, so recognising the old must not come easily.
        return replace(reading, most_rate=0.002, word_dropout=min(3 * self.word_dropout, 0.5))

    def _encoder(self) -> Encoder:
        if self.encoder not in ENCODERS:
            raise ValueError(f"encoder must be one of {list(ENCODERS)}, not {self.encoder!r}")
        return ENCODERS[self.encoder]

    def _predict(self, X: pd.DataFrame) -> np.ndarray:
        features = [reader.features(X[name]) for name, reader in self._readers.items()]
        return self._average(np.hstack([self._inputs(X), *features]))

    @derived
    def _readers(self) -> dict[str, Reader]:
        return {
            name: Reader(self._encoder(), self.encoders_, number, vocabulary)
            for number, (name, vocabulary) in enumerate(self.vocabularies_.items())
        }


def _wording_crosses_groups(reading: Reading, groups: np.ndarray) -> bool:
    """Whether most rows have all their texts in common with a row of another group."""
    wording = [each.text_of_row for each in reading.fields]
    return bool((pd.Series(groups).groupby(wording).transform("nunique") > 1).mean() > 0.5)

"""Texts as token numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

PADDING, UNKNOWN, FIRST_WORD = 0, 1, 2
MOST_TOKENS = 2000
LONG_TEXT_TOKENS = 16
MOST_WORDS = 20_000
MOST_TELLING_WORDS = 64
_LEAST_TEXTS = 3  # a rarer word would only name its texts

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_LETTERS = rf"[^\W_{_CJK}]+"
_TOKEN = re.compile(rf"[{_CJK}]|{_LETTERS}(?:(?:-|(?<=\d)\.(?=\d)){_LETTERS})*")


def tokenise(text: str) -> list[str]:
    """Lower-case words, keeping "c-s-h" and "42.5" whole; each CJK character is a token."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).lower())[:MOST_TOKENS]


def distinct_texts(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """For each row, its place in the list of distinct texts; and that list. A blank is ""."""
    codes, texts = pd.factorize(column, use_na_sentinel=False)
    return codes, ["" if pd.isna(text) else str(text) for text in texts]


def mean_length(column: pd.Series) -> float:
    """The mean number of tokens in a column's distinct texts."""
    return float(np.mean([len(tokenise(text)) for text in distinct_texts(column)[1]]))


@lru_cache(maxsize=1024)
def word_set(text: str) -> frozenset[str]:
    return frozenset(tokenise(text))


def telling_words(texts: Sequence[str]) -> list[str]:
    """The words whose presence varies most among these distinct texts."""
    counts = Counter(word for text in texts for word in word_set(text))
    varying = (word for word, count in counts.items() if _LEAST_TEXTS <= count < len(texts))
    ranked = sorted(varying, key=lambda word: (abs(2 * counts[word] - len(texts)), word))
    return ranked[:MOST_TELLING_WORDS]


def learn_vocabulary(texts: Iterable[str]) -> list[str]:
    """The commonest tokens, in that order."""
    counts = Counter(token for text in texts for token in tokenise(text))
    return sorted(counts, key=lambda token: (-counts[token], token))[:MOST_WORDS]


def pad(texts: Sequence[np.ndarray], length: int) -> np.ndarray:
    """The texts as one array (texts, length), with the padding last."""
    padded = np.full((len(texts), length), PADDING)
    padded[np.arange(length) < [[len(text)] for text in texts]] = np.concatenate(texts)
    return padded


def token_numbers(vocabulary: Sequence[str]) -> dict[str, int]:
    return {token: number for number, token in enumerate(vocabulary, FIRST_WORD)}


def number_text(text: str, numbers: dict[str, int]) -> np.ndarray:
    return np.array([numbers.get(token, UNKNOWN) for token in tokenise(text)], dtype=np.int32)


class TextColumn(NamedTuple):
    """One text column of the training rows."""

    vocabulary: list[str]
    texts: list[np.ndarray]
    """The token numbers of each distinct text."""
    text_of_row: np.ndarray

    @classmethod
    def learn(cls, column: pd.Series) -> "TextColumn":
        codes, texts = distinct_texts(column)
        vocabulary = learn_vocabulary(texts)
        numbers = token_numbers(vocabulary)
        return cls(vocabulary, [number_text(text, numbers) for text in texts], codes)

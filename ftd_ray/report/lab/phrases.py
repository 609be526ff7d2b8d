"""The report's words in English, in Chinese, or in both, one below the other."""

import tomllib
from dataclasses import dataclass
from importlib import resources
from typing import Any

CHINESE = tomllib.loads((resources.files(__package__) / "chinese.toml").read_text("utf-8"))
"""Each English phrase's translation."""


class Phrase:
    """English text with named gaps. A value that is a `Phrase` is translated with it."""

    def __init__(self, english: str, **values: Any) -> None:
        self.english, self.values = english, values

    def written(self, language: str) -> str:
        values = {
            name: value.written(language) if isinstance(value, Phrase) else value
            for name, value in self.values.items()
        }
        return (CHINESE[self.english] if language == "zh" else self.english).format_map(values)


@dataclass(frozen=True)
class Phrases:
    """Writes phrases in the report's language: "en", "zh" or "both"."""

    language: str

    def __call__(self, phrase: Phrase | str, **values: Any) -> str:
        """A line for each language, starting with a capital."""
        phrase = Phrase(phrase, **values) if isinstance(phrase, str) else phrase
        languages = ("zh", "en") if self.language == "both" else (self.language,)
        lines = (phrase.written(language) for language in languages)
        return "\n".join(dict.fromkeys(line[:1].upper() + line[1:] for line in lines))

    def inline(self, phrase: Phrase | str, **values: Any) -> str:
        """A phrase with all of its languages on one line."""
        return self(phrase, **values).replace("\n", " / ")

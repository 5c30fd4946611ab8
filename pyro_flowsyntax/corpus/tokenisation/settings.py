"""The settings for tokenising running text. A model saves them, to tokenise new text alike."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ...errors import InputError
from .corrections import Corrections

_LANGUAGE_TAG = re.compile(r"(?P<language>[a-z]{2,3})(?:[-_][a-z0-9]{1,8})*")


@dataclass(frozen=True)
class Tokenisation:
    """How running text is split into sentences and words.

    >>> Tokenisation("pt-BR").language, Tokenisation("FRA").language
    ('pt', 'fr')

    Attributes:
        language: The text's language, which is kept as its shortest ISO 639 code. With None, the
            rules go by the script.
        rules: The version of the rules. Version 1 is for models that were saved without these
            settings. It makes each Chinese character a word, and uses English's rules for
            apostrophes in every language.
        corrections: What labelled sentences have taught about tokens. They apply after the rules.
    """

    language: str | None = None
    rules: int = 2
    corrections: Corrections = field(default_factory=Corrections, hash=False)

    def __post_init__(self) -> None:
        if self.rules not in (1, 2):
            raise InputError(
                f"unknown version of the tokenisation rules, {self.rules!r}: upgrade the package"
            )
        if self.language is not None:
            object.__setattr__(self, "language", _shortest_code(self.language))

    def to_json(self) -> dict[str, Any]:
        saved: dict[str, Any] = {"language": self.language, "rules": self.rules}
        if self.corrections:
            saved["corrections"] = self.corrections.to_json()
        return saved

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        if "corrections" not in saved:
            return cls(**saved)
        return cls(**{**saved, "corrections": Corrections.from_json(saved["corrections"])})


def _shortest_code(language: object) -> str | None:
    """Return the shortest ISO 639 code for a language tag, or None for "und" (undetermined)."""
    from icu4py.locale import Locale

    match = _LANGUAGE_TAG.fullmatch(language.strip().lower()) if isinstance(language, str) else None
    if match is None:
        raise InputError(
            f"`language` must be an ISO 639 code such as fr, ja or pt-BR, not {language!r}"
        )
    return Locale(match["language"]).language or None

"""The settings for tokenising running text. A model saves them, to tokenise new text alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import regex

from ...errors import InputError
from .corrections import Corrections
from .languages import marks_in_alphabet, shortest_code, standard_code

_MARK = regex.compile(r"[\p{P}\p{S}]")
_ORDINARY_LETTER = regex.compile("[A-Za-z]")


@dataclass(frozen=True)
class Tokenisation:
    """How running text is split into sentences and words.

    >>> Tokenisation("pt-BR").language, Tokenisation("FRA").language
    ('pt', 'fr')

    Attributes:
        language: The text's language, which is kept as its shortest ISO 639 code. With None, the
            rules go by the script.
        rules: The version of the rules. Version 2 uses English's tokeniser for every language that
            has spaces. Version 1 is for models that were saved without these settings. It also
            makes each Chinese character a word, and splits no elisions.
        corrections: What labelled sentences have taught about tokens. They apply after the rules.
        letters: The marks that the user says are letters.
        alphabet: The marks in the language's alphabet. With None, they are looked up. They are
            saved, so that a new release of the library that knows them changes no model.
    """

    language: str | None = None
    rules: int = 3
    corrections: Corrections = field(default_factory=Corrections, hash=False)
    letters: str = ""
    alphabet: str | None = None

    def __post_init__(self) -> None:
        if self.rules not in (1, 2, 3):
            raise InputError(
                f"unknown version of the tokenisation rules, {self.rules!r}: upgrade the package"
            )
        language = self.language
        if language is not None:
            # An older model that was given "fre" did not get the rules of French.
            language = standard_code(language) if self.rules >= 3 else shortest_code(language)
        alphabet = self.alphabet
        if language is None or self.rules < 3:
            alphabet = ""
        elif alphabet is None:
            alphabet = marks_in_alphabet(language)
        object.__setattr__(self, "language", language)
        object.__setattr__(self, "letters", _checked_letters(self.letters))
        object.__setattr__(self, "alphabet", alphabet)

    def overruled(self, language: str | None, letters: str | None) -> Self:
        """Return these settings with the language and the letters that are not None."""
        settings = self
        if language is not None and standard_code(language) != self.language:
            settings = replace(settings, language=standard_code(language), alphabet=None)
        if letters is not None:
            settings = replace(settings, letters=letters)
        return settings

    def without_corrections(self) -> Self:
        """Return the rules alone, without what labelled sentences have taught."""
        return replace(self, corrections=Corrections())

    def to_json(self) -> dict[str, Any]:
        saved: dict[str, Any] = {"language": self.language, "rules": self.rules}
        if self.corrections:
            saved["corrections"] = self.corrections.to_json()
        if self.letters:
            saved["letters"] = self.letters
        if self.alphabet:
            saved["alphabet"] = self.alphabet
        return saved

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        settings = {"alphabet": "", **saved}
        if "corrections" in saved:
            settings["corrections"] = Corrections.from_json(saved["corrections"])
        return cls(**settings)


def _checked_letters(letters: object) -> str:
    """Return the marks in order. Spaces are dropped, and so are 7 and ʔ, which are never split."""
    if not isinstance(letters, str) or _ORDINARY_LETTER.search(letters):
        raise InputError(
            f'`letters` takes only the marks that are letters, as in "\':", not {letters!r:.40}'
        )
    return "".join(sorted(set(_MARK.findall(letters))))

"""What a tier holds, as far as the names that linguists give to tiers show it."""

import re
from enum import Enum, auto
from functools import lru_cache


class Role(Enum):
    """What a tier holds."""

    REFERENCE = auto()  # a label for each sentence or text
    NOTE = auto()
    TRANSLATION = auto()
    GLOSS = auto()
    TAG = auto()
    LEMMA = auto()
    MORPHEMES = auto()
    TEXT = auto()  # the transcription
    WORDS = auto()
    UNKNOWN = auto()


# The words that show a role anywhere in a name. The first role that fits wins, so that "word gloss"
# is a gloss, and "translation of text" is a translation.
_WORDS_OF_ROLE = {
    Role.REFERENCE: "ref rf reference id num segnum lx block",
    Role.NOTE: "nt note notes com comment comments title lit literal",
    Role.TRANSLATION: "ft fte ftn tf fe fn xe free translation translations traduction traducción",
    Role.GLOSS: "ge gn gl gls gloss glosses mgl",
    Role.TAG: "ps pos msa",
    Role.LEMMA: "lemma",
    Role.MORPHEMES: "mb mr mph morph morphs morpheme morphemes",
    Role.TEXT: "tx txt text transcription transcript trs orth utterance utterances baseline",
    Role.WORDS: "word words wd",
}
# Inside a longer name, or in capitals, these would be a speaker's initial or a language.
_ROLE_OF_WHOLE_NAME = {
    "t": Role.TEXT,
    "m": Role.MORPHEMES,
    "g": Role.GLOSS,
    "p": Role.TAG,
    "f": Role.TRANSLATION,
    "eng": Role.TRANSLATION,
}


@lru_cache(1024)  # Toolbox repeats its few markers on every line.
def role_of(name: str) -> Role:
    """Return the role that a tier's name shows.

    >>> [role_of(name).name for name in ("tx@Ama", "Free Translation", "A_word-gls-eng", "M")]
    ['TEXT', 'TRANSLATION', 'GLOSS', 'UNKNOWN']
    """
    name = name.partition("@")[0]
    parts = set(name_parts(name))
    for role, words in _WORDS_OF_ROLE.items():
        if parts.intersection(words.split()):
            return role
    return _ROLE_OF_WHOLE_NAME.get(name, Role.UNKNOWN)


def name_parts(name: str) -> list[str]:
    """Return the words of a name in lower case.

    >>> name_parts("freeTranslation_en-2")
    ['free', 'translation', 'en']
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.lower())


def find_field(requested: str, names: list[str]) -> list[str]:
    r"""Return the tiers that the option `field` names, or none if it names one that is absent.

    >>> find_field("tx", ["tx@Ama", "ft@Ama", "tx@Kofi"]), find_field(r"\tx, ft", ["tx", "ft"])
    (['tx@Ama', 'tx@Kofi'], ['tx', 'ft'])
    """
    if requested in names:
        return [requested]
    found = []
    for part in requested.split(","):
        wanted = part.strip().removeprefix("\\").casefold()
        matches = [n for n in names if wanted in (n.casefold(), n.partition("@")[0].casefold())]
        if not matches:
            return []
        found += matches
    return list(dict.fromkeys(found))

"""What a tier holds, as far as the names that linguists give to tiers show it."""

import re
from enum import Enum


class Role(Enum):
    """A kind of tier, with the words that mark its name. The first kind that fits is taken."""

    REFERENCE = "ref reference id segnum lx block"
    NOTE = "nt note notes com comment comments title lit literal"
    TRANSLATION = "ft fte ftn fe fn f xe free translation translations traduction traducción eng"
    GLOSS = "ge gn gl g gls gloss glosses mgl"
    TAG = "ps p pos msa"
    LEMMA = "lemma"
    MORPHEMES = "mb m mr mph morph morphs morpheme morphemes"
    TEXT = "tx t txt text transcription transcript trs orth utterance utterances baseline"
    WORDS = "word words wd"
    UNKNOWN = ""


def role_of(name: str) -> Role:
    """Return the role that a tier's name shows.

    >>> [role_of(name).name for name in ("tx@Ama", "Free Translation", "A_word-gls-en", "Ama")]
    ['TEXT', 'TRANSLATION', 'GLOSS', 'UNKNOWN']
    """
    words = name_parts(name.partition("@")[0])
    for role in Role:
        # One letter may be a speaker's initial, so it counts only as the whole name.
        marks = [mark for mark in role.value.split() if len(mark) > 1 or len(words) == 1]
        if not set(marks).isdisjoint(words):
            return role
    return Role.UNKNOWN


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

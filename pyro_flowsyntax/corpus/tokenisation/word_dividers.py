"""The marks that some scripts write in place of a space."""

import regex

from .settings import Tokenisation

# Khmer, Burmese and Thai may show where words end with a space of no width.
_ZERO_WIDTH_SPACE = regex.compile(
    r"\u200b(?<=\p{Line_Break=SA}.)\u200b*|\u200b(?=\p{Line_Break=SA})"
)
# Ethiopic's word space, which is also typed as a colon. Two are a full stop, one with a hyphen is
# a colon, and one between digits is in a time. Then the dividers of runes and of ancient scripts.
_DIVIDER = regex.compile(
    r"(?<!፡)፡(?![፡-])(?!(?<=\d.)\d)|:(?<=\p{Ethiopic}:)(?=\p{Ethiopic})"
    r"|[᛫⸱\U0001039f\U000103d0\U0001091f\U00010100\U00010101]"
)


def with_single_spaces(text: str, tokenisation: Tokenisation) -> str:
    """Return the text stripped, with one space for each run of white space and word dividers.

    >>> with_single_spaces("ልጁ፡ውሃ፡ ጠጣ፡፡", Tokenisation())
    'ልጁ ውሃ ጠጣ፡፡'
    """
    if not text.isascii():
        if tokenisation.rules >= 2:
            text = _ZERO_WIDTH_SPACE.sub(" ", text)
        if tokenisation.rules >= 3:
            text = _DIVIDER.sub(" ", text)
    return " ".join(text.split())

"""The input of the networks: each word's class, its spelling, and nearby punctuation."""

import math
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import chain
from typing import NamedTuple

import regex
import torch
from torch import Tensor

from ..corpus.punctuation import is_punctuation

KEY_LIMIT = 1 << 31  # Keys are below this, so that a pair of them fits in an int64.

# The kinds of punctuation, by Unicode's properties, so that they hold in any script. A mark is of
# the first kind that matches. -LRB- and the like are the Penn Treebank's brackets.
_PUNCTUATION_KINDS = (
    regex.compile(r"[\p{Quotation_Mark}`]"),
    regex.compile(r"\p{Ps}|(?i:-L[RSC]B-)"),  # opening brackets
    regex.compile(r"\p{Pe}|(?i:-R[RSC]B-)"),  # closing brackets
    regex.compile(r"\p{Sentence_Terminal}"),  # full stops, question marks
    regex.compile(r"\p{Terminal_Punctuation}"),  # commas, colons
    regex.compile(r""),  # any other
)
_PAUSE_KINDS = slice(3, 5)  # the two kinds of terminal punctuation
_DIGIT = regex.compile(r"\d")


class Tokens(NamedTuple):
    """The N words of some sentences, in order and without punctuation.

    Attributes:
        classes: [N], the class that a tagger gave to each word.
        keys: [N, 3], hashes of the word, its ending and its beginning.
        shape: [N, 3], the log of the word's length, whether it begins with a capital, and whether
            it has a digit.
        marks: [N, 2 (before, after), 6], which is 1 for each kind of punctuation next to the word.
        lengths: [sentences], the number of words in each. It may be 0.
    """

    classes: Tensor
    keys: Tensor
    shape: Tensor
    marks: Tensor
    lengths: Tensor

    @property
    def word_keys(self) -> Tensor:
        """[N], the hash of each whole word."""
        return self.keys[:, 0]

    @property
    def pauses(self) -> Tensor:
        """[N, 2 (before, after)], which is 1 where a comma, a full stop or the like is adjacent."""
        return self.marks[..., _PAUSE_KINDS].amax(-1)

    def words_of(self, sentences: Tensor) -> Tensor:
        """Return the indices of the words of the sentences with these indices, in this order."""
        lengths = self.lengths[sentences]
        old_ends = self.lengths.cumsum(0)[sentences]
        new_ends = lengths.cumsum(0)
        shifts = (old_ends - new_ends).repeat_interleave(lengths)
        return torch.arange(len(shifts)) + shifts

    def select(self, sentences: Tensor) -> "Tokens":
        """Return the sentences with these indices, in this order."""
        words, lengths = self.words_of(sentences), self.lengths[sentences]
        return Tokens(
            self.classes[words], self.keys[words], self.shape[words], self.marks[words], lengths
        )

    def by_length(self) -> list[Tensor]:
        """Return the indices of the sentences, grouped by length. Empty ones are left out."""
        lengths = [length for length in self.lengths.unique().tolist() if length > 0]
        return [(self.lengths == length).nonzero()[:, 0] for length in lengths]


def describe_tokens(sentences: Sequence[Sequence[str]], classes: Tensor, kept: Tensor) -> Tokens:
    """Describe the words of a tagged text.

    Args:
        sentences: The tokens of each sentence, including punctuation.
        classes: [all tokens], the class of each.
        kept: [all tokens], a mask of the words. Any other token is recorded only as punctuation
            next to a word.

    Returns:
        The words that are kept. A sentence of nothing but punctuation becomes empty.
    """
    type_ids: dict[str, int] = {}
    token_types = torch.tensor(
        [type_ids.setdefault(token, len(type_ids)) for token in chain.from_iterable(sentences)],
        dtype=torch.long,
    )
    spellings = [_spelling(token) for token in type_ids]
    # The views give the tables of an empty text their columns.
    keys = torch.tensor([spelling.keys for spelling in spellings], dtype=torch.long).view(-1, 3)
    shapes = torch.tensor([spelling.shape for spelling in spellings]).view(-1, 3)
    kinds = torch.tensor([spelling.punctuation for spelling in spellings])
    kinds = kinds.view(-1, len(_PUNCTUATION_KINDS))

    token_counts = torch.tensor([len(sentence) for sentence in sentences], dtype=torch.long)
    sentence_of_token = torch.arange(len(sentences)).repeat_interleave(token_counts)

    # Punctuation lies in the gaps around the words, and a sentence of T words has T + 1 gaps.
    # `gaps` has the gap that each mark is in, and the gap just before each word.
    earlier_words = kept.cumsum(0) - kept.long()
    gaps = earlier_words + sentence_of_token
    gap_marks = torch.zeros(int(kept.sum()) + len(sentences), len(_PUNCTUATION_KINDS))
    gap_marks = gap_marks.index_add(0, gaps[~kept], kinds[token_types[~kept]]).clamp(max=1)

    word_types = token_types[kept]
    return Tokens(
        classes=classes[kept],
        keys=keys[word_types],
        shape=shapes[word_types],
        marks=torch.stack([gap_marks[gaps[kept]], gap_marks[gaps[kept] + 1]], 1),
        lengths=sentence_of_token[kept].bincount(minlength=len(sentences)),
    )


class _Spelling(NamedTuple):
    keys: tuple[int, int, int]  # as in `Tokens`
    shape: tuple[float, float, float]  # as in `Tokens`
    punctuation: tuple[float, ...]  # the token's kind, one-hot, or all zeros for a word


@lru_cache(maxsize=1 << 17)
def _spelling(token: str) -> _Spelling:
    form = _DIGIT.sub("0", unicodedata.normalize("NFC", token).casefold())
    ending = form[-_affix_length(form[-1:]) :]
    beginning = form[: _affix_length(form[:1])]

    log_length = math.log(max(len(form), 1))
    has_capital = token[:1].isupper()
    has_digit = "0" in form

    punctuation = [0.0] * len(_PUNCTUATION_KINDS)
    if is_punctuation(token):
        kind = next(kind for kind, pattern in enumerate(_PUNCTUATION_KINDS) if pattern.match(token))
        punctuation[kind] = 1.0
    return _Spelling(
        keys=(_key(form), _key(ending), _key(beginning)),
        shape=(log_length, float(has_capital), float(has_digit)),
        punctuation=tuple(punctuation),
    )


def _affix_length(outermost_character: str) -> int:
    """Return 2, or 1 for a wide character, which is a whole syllable and says as much as two."""
    is_wide = outermost_character != "" and unicodedata.east_asian_width(outermost_character) == "W"
    return 1 if is_wide else 2


def _key(text: str) -> int:
    """Return a hash below `KEY_LIMIT` that, unlike `hash`, is the same in every process."""
    digest = blake2b(text.encode(errors="replace"), digest_size=4).digest()
    return int.from_bytes(digest, "little") >> 1

"""Which of a word's two tags, UPOS or XPOS, is the label that the user means."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ..corpus import UD_TAGS, Sentence
from ..corpus.heads import word_location
from ..corpus.ud_tags import intended_ud_tag
from ..errors import InputError
from .suggestions import TagPair, suggested_tags, without_suggestions

_NEARLY_ALL = 0.9


class _Word(NamedTuple):
    upos: str | None
    xpos: str | None
    suggested: TagPair | None

    @property
    def upos_was_edited(self) -> bool:
        return self.suggested is not None and self.upos != self.suggested.upos

    @property
    def xpos_was_edited(self) -> bool:
        return self.suggested is not None and self.xpos != self.suggested.xpos

    @property
    def was_a_class(self) -> bool:
        return self.suggested is not None and not _is_name(self.suggested.xpos)


def read_tags(
    sentences: Sequence[Sentence], model_tags: Collection[str] = ()
) -> list[list[str | None]]:
    """Return the label of each word of one file.

    A treebank has a different tag set in each column, and one whole column is read. Where our own
    output has one tag set in both, the user may have corrected either, word by word.

    Args:
        sentences: The sentences of the file.
        model_tags: The names of the tags of the model that is being trained again, if any.

    Raises:
        InputError: If a word has two different tags, and nothing tells which is the correction.
    """
    words = [word for sentence in sentences for word in _words_of(sentence)]
    column = _whole_column(words, model_tags)
    if column is not None:
        return [list(getattr(sentence, column)) for sentence in sentences]
    copies = sum(word.upos is not None and word.upos == word.xpos for word in words)
    has_copies = 2 * copies > len(words)
    return [_corrected_tags(s, number, has_copies) for number, s in enumerate(sentences)]


def read_own_tags(
    sentences: Sequence[Sentence], model_tags: Collection[str] = ()
) -> list[list[str | None]]:
    """Return each word's XPOS, if that is a second tag set beside the labels of `read_tags`."""
    words = [word for sentence in sentences for word in _words_of(sentence)]
    if _whole_column(words, model_tags) != "upos":
        return [[None] * len(sentence) for sentence in sentences]
    return [[tag if _is_name(tag) else None for tag in sentence.xpos] for sentence in sentences]


def with_corrections_applied(sentence: Sentence, number: int) -> Sentence:
    """Return a suggested sentence in which a tag corrected in one column is corrected in both."""
    suggestions = list(filter(None, suggested_tags(sentence)))
    if not suggestions:
        return sentence
    wrote_both_columns = all(pair.upos == pair.xpos for pair in suggestions)
    if wrote_both_columns and _whole_column(list(_words_of(sentence)), ()) is None:
        tags = _corrected_tags(sentence, number, has_copies=True)
        sentence = sentence.with_tags(tags, "upos").with_tags(tags, "xpos")
    return without_suggestions(sentence)


def _words_of(sentence: Sentence) -> Iterator[_Word]:
    return map(_Word, sentence.upos, sentence.xpos, suggested_tags(sentence))


def _whole_column(words: Sequence[_Word], model_tags: Collection[str]) -> str | None:
    """Return the column that holds all the labels, or None if that must be decided by word."""
    if not any(word.upos for word in words):
        return "xpos"
    if not any(word.xpos for word in words):
        return "upos"
    other_tags = [w.xpos for w in words if _is_name(w.xpos) and w.xpos not in UD_TAGS]
    other_set = set(other_tags)
    if any(word.suggested for word in words):
        if any(_are_two_tag_sets(word.suggested, model_tags) for word in words if word.suggested):
            return "upos"
        retagged = [w.xpos for w in words if w.xpos_was_edited and w.xpos in other_set]
        edited_upos = any(word.upos_was_edited for word in words)
        named_classes = any(_is_name(word.xpos) and word.was_a_class for word in words)
        if named_classes and not edited_upos:
            return "xpos"  # The user has ignored the suggested UPOS, so it is no label.
        has_second_set = any(
            tag and tag not in model_tags and intended_ud_tag(tag) is None for tag in retagged
        )
        filled_both = (has_second_set or 2 * len(retagged) > len(words)) and edited_upos
        return "upos" if filled_both else None
    if sum(word.upos == word.xpos for word in words) >= _NEARLY_ALL * len(words):
        return None  # It is our own output, with some corrections.
    deliberate = {tag for tag in other_tags if tag and intended_ud_tag(tag) is None}
    other_share = len(other_tags) / sum(word.xpos is not None for word in words)
    xpos_is_another_tag_set = len(deliberate) > 1 or other_share > 1 - _NEARLY_ALL
    if not xpos_is_another_tag_set:
        return None
    model_has_that_set = 2 * sum(tag in model_tags for tag in other_tags) > len(other_tags)
    return "xpos" if model_has_that_set else "upos"


def _are_two_tag_sets(suggested: TagPair, model_tags: Collection[str]) -> bool:
    """Whether a model suggested one of the language's own tags, beside one of its states."""
    is_own_tag = _is_name(suggested.xpos) and suggested.xpos not in UD_TAGS
    return suggested.upos is not None and is_own_tag and suggested.xpos not in model_tags


def _corrected_tags(sentence: Sentence, number: int, has_copies: bool) -> list[str | None]:
    tags = []
    for index, word in enumerate(_words_of(sentence)):
        candidates = _candidates(word, has_copies)
        if len(candidates) > 1:
            raise InputError(
                f"{word_location(sentence, index, number)}: {sentence[index]!r} has "
                f"{word.upos or '_'} in UPOS and {word.xpos} in XPOS, and either could be the "
                "correction; give both columns the same tag, or leave XPOS empty"
            )
        tags.append(candidates.pop())
    return tags


def _candidates(word: _Word, has_copies: bool) -> set[str | None]:
    """Return the tags that the user may mean. There are two if the columns contradict each other.

    `has_copies` says that the file has the same tags in both columns, so that an empty UPOS may
    be a tag that the user removed.
    """
    only_upos_was_edited = word.upos_was_edited and not word.xpos_was_edited
    if only_upos_was_edited:
        return {word.upos}
    a_tag_was_suggested = word.suggested is not None and _is_name(word.suggested.xpos)
    if a_tag_was_suggested and not word.upos_was_edited:
        return {word.xpos}  # The user has accepted, corrected or removed it.
    if not _is_name(word.xpos):
        return {word.upos}
    a_class_was_named = word.xpos_was_edited and not word.upos_was_edited
    upos_was_never_filled = word.upos is None and (word.xpos_was_edited or not has_copies)
    if a_class_was_named or upos_was_never_filled:
        return {word.xpos}
    return {word.upos, word.xpos}


def _is_name(tag: str | None) -> bool:
    """Whether it is a tag, and not the number of an induced class."""
    return tag is not None and not tag.isdecimal()

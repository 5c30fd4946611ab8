"""Which labels some sentences have, given that their tags are in XPOS."""

from collections.abc import Iterable, Mapping, Sequence
from urllib.parse import quote, unquote

from .heads import crossing_words, heads_among
from .punctuation import is_punctuation
from .sentence import Sentence

# These are what `parse` writes when it has learned no relations.
PLACEHOLDER_RELATIONS = frozenset({None, "root", "punct", "dep"})
_OWN_TAG_KEY = "OwnTag"


def has_tags(sentences: Iterable[Sentence]) -> bool:
    return any(any(sentence.xpos) for sentence in sentences)


def has_heads(sentences: Iterable[Sentence]) -> bool:
    return any(head is not None for sentence in sentences for head in sentence.heads)


def has_relations(sentences: Iterable[Sentence]) -> bool:
    return not all(PLACEHOLDER_RELATIONS.issuperset(sentence.relations) for sentence in sentences)


def count_crossing_arcs(sentences: Iterable[Sentence]) -> int:
    """Return the number of arcs between words that no projective tree could have with the rest."""
    count = 0
    for sentence in sentences:
        heads = heads_among(sentence.heads, [not is_punctuation(word) for word in sentence])
        count += len(crossing_words(heads))
    return count


def with_own_tags(sentence: Sentence, tags: Sequence[str | None]) -> Sentence:
    """Return the sentence with the language's own tags noted in MISC, since UD's have XPOS."""
    if not any(tags):
        return sentence
    return sentence.with_misc_values(_OWN_TAG_KEY, [tag and quote(tag, safe="") for tag in tags])


def own_tags_of(sentence: Sentence) -> list[str | None]:
    return [note and unquote(note) for note in sentence.misc_values(_OWN_TAG_KEY)]


def rename_tags(sentences: Iterable[Sentence], new_names: Mapping[str, str]) -> list[Sentence]:
    """Return the sentences, with each tag that is a key of `new_names` replaced."""
    return [
        sentence.with_tags([tag and new_names.get(tag, tag) for tag in sentence.xpos])
        for sentence in sentences
    ]

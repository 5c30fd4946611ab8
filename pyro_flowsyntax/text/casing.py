"""Undoing the capital that a word owes to coming first.

Otherwise "The", "It" and "In" tend to share a class, which hides what each of them depends on.
"""

from collections.abc import Collection, Sequence

from .corpus import Sentence
from .corpus.punctuation import is_punctuation
from .vectors.folding import normalise, word_counts


def _first_word(sentence: Sentence) -> int | None:
    return next((i for i, word in enumerate(sentence) if not is_punctuation(word)), None)


def usually_lower_case(sentences: Sequence[Sentence]) -> list[str]:
    """The words that, inside sentences, are commoner without a capital than with one."""
    inside = word_counts(sentences)
    inside.subtract(word_counts([s[i]] for s in sentences if (i := _first_word(s)) is not None))
    return sorted(
        w for w, count in inside.items() if w.islower() and count > inside[w.capitalize()]
    )


def lower_first_words(sentences: Sequence[Sentence], lower: Collection[str]) -> list[Sentence]:
    result = []
    for sentence in sentences:
        first = _first_word(sentence)
        if first is not None and (word := normalise(sentence[first]).lower()) in lower:
            sentence = Sentence([*sentence[:first], word, *sentence[first + 1 :]])
        result.append(sentence)
    return result

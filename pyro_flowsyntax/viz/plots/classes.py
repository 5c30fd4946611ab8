"""The confusion matrix of induced classes against gold tags."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from matplotlib.axes import Axes

from ...corpus import Sentence
from ...corpus.drawing.layout import class_names
from ...errors import InputError
from ...evaluation.tags import evaluate_tags
from ..summary import class_labels
from .heat_map import draw_heat_map

_MAX_GOLD_TAGS = 200


def classes(
    gold: Sequence[Sentence],
    predicted: Sequence[Sentence],
    column: str | None = None,
    *,
    tagged: Sequence[Sentence] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot how many words of each gold tag fall in each class.

    The rows are the gold tags, from the commonest down. The columns are the classes, grouped by
    their commonest gold tag, so that a good tagging lies along the diagonal.

    Args:
        gold: Sentences with their true tags.
        predicted: The same sentences, as `tag` or `parse` returns them.
        column: The gold column, "upos" or "xpos". By default `evaluate_tags` chooses it.
        tagged: The result of `tag` or `parse` on a corpus. If it is given, a class that has only
            a number is labelled with its commonest words there.
        ax: The axes to draw on. By default a new pyplot figure is opened.

    Returns:
        The axes.

    Raises:
        InputError: If the two corpora have different words, or lack tags.
    """
    if not all(isinstance(sentence, Sentence) for sentence in chain(gold, predicted)):
        raise InputError("expected tagged sentences, as from `read_corpus` and `tagger.tag`")
    # Scoring checks that the corpora match, and chooses the column if none was given.
    gold_column: str = evaluate_tags(gold, predicted, column)["column"]
    counts, gold_tags, names = _confusion_matrix(gold, predicted, gold_column)

    commonest_tag = counts.argmax(axis=0)
    largest_count = counts.max(axis=0)
    order = sorted(range(len(names)), key=lambda c: (commonest_tag[c], -largest_count[c]))
    labels = class_labels([names[c] for c in order], tagged)

    ax = draw_heat_map(
        ax, counts[:, order], rows=gold_tags, columns=labels, legend="words", maximum=counts.max()
    )
    ax.set(xlabel="class", ylabel=f"gold {gold_column.upper()}")
    return ax


def _confusion_matrix(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], column: str
) -> tuple[np.ndarray, list[str], list[str]]:
    """Count the words that have a gold tag.

    Returns:
        The counts [gold tags, classes], the gold tags from the commonest down, and the classes.
    """
    true_tags = chain.from_iterable(getattr(sentence, column) for sentence in gold)
    predicted_tags = chain.from_iterable(class_names(sentence) for sentence in predicted)
    tag_counts: Counter[str] = Counter()
    pair_counts: Counter[tuple[str, str]] = Counter()
    for true_tag, predicted_tag in zip(true_tags, predicted_tags, strict=True):
        if true_tag:
            tag_counts[true_tag] += 1
            pair_counts[true_tag, predicted_tag] += 1

    gold_tags = [tag for tag, _ in tag_counts.most_common(_MAX_GOLD_TAGS)]
    names = sorted({name for _, name in pair_counts})
    counts = np.array([[pair_counts[tag, name] for name in names] for tag in gold_tags])
    return counts, gold_tags, names

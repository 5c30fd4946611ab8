"""The sections of the report that are tables. One with nothing to show is an empty string."""

from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from itertools import chain

from ...analysers.analyses import Analyses
from ...corpus import Sentence
from ...corpus.drawing.layout import runs_leftwards
from ...evaluation.copied_labels import why_relations_are_not_scored, why_upos_is_not_scored
from ...evaluation.tags import TAG_SCORES, evaluate_tags
from ...evaluation.trees import TREE_SCORES, evaluate_trees
from ..summary import upos_by_class, words_by_class
from . import markup

_WORDS_PER_CLASS = 15
_TAGS_PER_CLASS = 2
_MAX_WORD_LENGTH = 40  # characters
_SENTENCES_FOR_DIRECTION = 200  # These tell whether the script runs from right to left.


def tag_scores(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> str:
    """Return the scores against each column of tags that the corpus has."""
    scores = {}
    for column in "upos", "xpos":
        has_tags = any(any(getattr(sentence, column)) for sentence in gold)
        if has_tags:
            scores[column.upper()] = evaluate_tags(gold, predicted, column)
    if not scores:
        return ""
    upos_accuracy = scores.get("UPOS", {}).get("upos_accuracy")
    if upos_accuracy is None:
        upos_note = f"UPOS is not scored: {why_upos_is_not_scored(gold, predicted)}."
    else:
        upos_note = f"The predicted UPOS is right for {upos_accuracy:.1f}% of the words."
    note = f"{upos_note} The table scores the classes, in percent, against the corpus's own tags."
    return markup.section("Tag scores", note, _score_table(TAG_SCORES, scores))


def tree_scores(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> str:
    """Return the scores on the sentences for which the corpus has a whole tree."""
    gold_trees = []
    predicted_trees = []
    for gold_sentence, predicted_sentence in zip(gold, predicted, strict=True):
        if gold_sentence and None not in gold_sentence.heads:
            gold_trees.append(gold_sentence)
            predicted_trees.append(predicted_sentence)
    if not gold_trees:
        return ""
    scores = evaluate_trees(gold_trees, predicted_trees)
    columns = {"up to 10 words": scores["up_to_10"], "all": scores["all"]}
    note = "The percentage of words with the right head, without punctuation."
    reason = why_relations_are_not_scored(gold_trees, predicted_trees)
    if reason is None:
        note += " The labelled score also needs the right relation."
    else:
        note += f" Relations are not scored: {reason}."
    return markup.section("Tree scores", note, _score_table(TREE_SCORES, columns))


def _score_table(labels: Mapping[str, str], columns: Mapping[str, Mapping]) -> str:
    """Return a table with a row for each measure, and a last row for the number of words.

    Args:
        labels: The heading of each measure's row, by the measure's key.
        columns: The result of an `evaluate_` function, by the heading of its column.
    """
    rows = []
    for measure, label in labels.items():
        if any(measure in scores for scores in columns.values()):
            cells = [_score_cell(scores, measure) for scores in columns.values()]
            rows.append([label, *cells])
    word_counts = [f"{scores['words']:,}" for scores in columns.values()]
    rows.append(["words", *word_counts])
    return markup.table(["", *columns], rows, css_class="scores")


def _score_cell(scores: Mapping, measure: str) -> str:
    if measure not in scores or scores["words"] == 0:
        return "-"
    return f"{scores[measure]:.1f}"


def classes(tagged: Analyses) -> str:
    """Return the list of classes, each with its size, any predicted UPOS, and its words."""
    right_to_left = runs_leftwards(chain.from_iterable(tagged[:_SENTENCES_FOR_DIRECTION]))
    tag_counts = upos_by_class(tagged)
    headings = ["class", "words", "distinct", "commonest"]
    if tag_counts:
        headings.insert(1, "predicted UPOS")
    rows = []
    for name, word_counts in words_by_class(tagged).items():
        tokens = f"{word_counts.total():,}"
        types = f"{len(word_counts):,}"
        row = [escape(name), tokens, types, _commonest_words(word_counts, right_to_left)]
        if tag_counts:
            row.insert(1, _commonest_tags(tag_counts[name]))
        rows.append(row)
    table = markup.table(headings, rows, css_class="classes")
    return markup.section("Classes", "The largest first.", table)


def _commonest_tags(tag_counts: Counter[str]) -> str:
    """Return a class's commonest tags with their shares, as HTML: "NOUN 80%, ADJ 15%"."""
    shares = [
        f"{escape(tag)} {count / tag_counts.total():.0%}"
        for tag, count in tag_counts.most_common(_TAGS_PER_CLASS)
    ]
    return f'<span style="white-space:nowrap">{", ".join(shares)}</span>'


def _commonest_words(word_counts: Counter[str], right_to_left: bool) -> str:
    """Return the words as HTML. <bdi> stops one word's direction from reordering the others."""
    elements = []
    for word, _ in word_counts.most_common(_WORDS_PER_CLASS):
        if len(word) > _MAX_WORD_LENGTH:
            word = word[:_MAX_WORD_LENGTH] + "…"
        elements.append(f"<bdi>{escape(word)}</bdi>")
    words = " ".join(elements)
    if right_to_left:
        return f'<div dir="rtl" style="text-align:right">{words}</div>'
    return words

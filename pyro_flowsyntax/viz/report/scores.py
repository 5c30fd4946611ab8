"""The sections of the report that score the model. One with nothing to score is an empty string.

A model does far better on sentences whose labels it has learned, so those are scored apart.
"""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

from ...corpus import UD_TAGS, Sentence
from ...evaluation.alignment import column_values
from ...evaluation.copied_labels import agreement, why_relations_are_not_scored
from ...evaluation.tags import TAG_SCORES, evaluate_tags
from ...evaluation.trees import TREE_SCORES, evaluate_trees, format_score
from . import markup
from .analysed import AnalysedCorpus

Columns = dict[str, dict[str, Any]]  # the result of an `evaluate_` function, by a column's heading

_TAG_ROWS = {"upos_accuracy": "UPOS accuracy", **TAG_SCORES, "words": "words"}
_MEANINGS = {
    "upos_accuracy": "The words whose predicted universal part of speech (UPOS) is right.",
    "accuracy": "The words whose class has the same name as the corpus's tag.",
    "many_to_one": "The words that would be right if you gave each class the tag that most of its "
    "words have. It shows how far naming the classes can take you.",
    "one_to_one": "The same, if no two classes may have one tag. It is low whenever there are many "
    "more classes than tags.",
    "v_measure": "It is 100 if each class holds one tag and each tag lies in one class, and 0 if "
    "the classes say nothing about the tags.",
    "directed": "The words that have the right head. This is the unlabelled attachment score, UAS.",
    "labelled": "The words that have the right head and the right relation, where nmod:poss counts "
    "as nmod. This is the labelled attachment score, LAS.",
    "labelled_with_subtypes": "The same, but the part after the colon must be right too.",
    "undirected": "The words whose link is in the corpus's tree, whichever way it points.",
    "next_word": "The directed score of making every word depend on the next one. A useful parser "
    "is well above both baselines.",
    "previous_word": "The directed score of making every word depend on the one before it.",
    "crossing_recall": "The share of the crossing arcs that the model found.",
    "crossing_arcs": "The number of the corpus's arcs that pass over a word outside their head's "
    "phrase. They are also called non-projective.",
}


def tag_scores(held_out: AnalysedCorpus, learned: AnalysedCorpus) -> str:
    """Return the scores against each column of tags that the corpus has."""
    held_out, learned = _those_with(_has_tags, held_out), _those_with(_has_tags, learned)
    note = "The model's tags are compared with the corpus's own. The scores are percentages."
    if not held_out.output.show_upos:
        note += " This model does not predict universal parts of speech (UPOS)."
    return _section("Tag scores", note, _TAG_ROWS, _tag_columns, held_out, learned)


def tree_scores(held_out: AnalysedCorpus, learned: AnalysedCorpus) -> str:
    """Return the scores on the sentences for which the corpus has a whole tree."""
    held_out, learned = _those_with(_has_tree, held_out), _those_with(_has_tree, learned)
    note = (
        "The model's trees are compared with the corpus's own, without punctuation. The scores are "
        "percentages."
    )
    main = held_out if held_out.gold else learned
    reason = why_relations_are_not_scored(main.gold, main.output)
    if reason is not None:
        note += f" Relations are not scored: {reason}."
    return _section("Tree scores", note, TREE_SCORES, _tree_columns, held_out, learned)


def _has_tags(sentence: Sentence) -> bool:
    return any(sentence.upos) or any(sentence.xpos)


def _has_tree(sentence: Sentence) -> bool:
    return None not in sentence.heads


def _those_with(has_labels: Callable[[Sentence], bool], corpus: AnalysedCorpus) -> AnalysedCorpus:
    return corpus.select([i for i, sentence in enumerate(corpus.gold) if has_labels(sentence)])


def _tag_columns(corpus: AnalysedCorpus) -> Columns:
    columns = {}
    # If the model predicts the language's own tags, it is they that XPOS should match.
    for column, predicted in ("upos", corpus.classes), ("xpos", corpus.output):
        gold_tags = column_values(corpus.gold, column)
        if not any(gold_tags):
            continue
        scores = evaluate_tags(corpus.gold, predicted, column)
        # `evaluate_tags` must guess whether UPOS was predicted or copied. Here we know.
        scores.pop("upos_accuracy", None)
        if column == "upos" and predicted.show_upos and not UD_TAGS.isdisjoint(gold_tags):
            scores["upos_accuracy"] = 100 * agreement(gold_tags, column_values(predicted, "upos"))
        columns[f"against {column.upper()}"] = scores
    return columns


def _tree_columns(corpus: AnalysedCorpus) -> Columns:
    scores = evaluate_trees(corpus.gold, corpus.output)
    return {"any length": scores["all"], "up to 10 words": scores["up_to_10"]}


def _section(
    title: str,
    note: str,
    labels: Mapping[str, str],
    score: Callable[[AnalysedCorpus], Columns],
    held_out: AnalysedCorpus,
    learned: AnalysedCorpus,
) -> str:
    """Return a table of scores, followed by the meaning of each.

    Args:
        title: The section's heading.
        note: What is compared with what.
        labels: The heading of each measure's row, by the measure's key.
        score: The function that scores a group of sentences.
        held_out: The sentences whose labels the model was not given.
        learned: Those whose labels it has learned.
    """
    groups = {}
    if held_out.gold:
        groups[markup.counted(len(held_out.gold), "held-out sentence")] = score(held_out)
    if learned.gold:
        with warnings.catch_warnings():
            # Here a perfect score is no sign that the labels were copied.
            warnings.filterwarnings("ignore", "every predicted")
            groups[markup.counted(len(learned.gold), "trained-on sentence")] = score(learned)
    if not groups:
        return ""

    columns = [scores for group in groups.values() for scores in group.values()]
    measures = [key for key in labels if any(key in scores for scores in columns)]
    rows = [[labels[key], *(format_score(scores, key) for scores in columns)] for key in measures]
    table = markup.table({heading: list(group) for heading, group in groups.items()}, rows)
    meanings = {labels[key]: _MEANINGS[key] for key in measures if key in _MEANINGS}
    note += " " + _what_was_learned(len(held_out.gold), len(learned.gold))
    return markup.section(title, note, table + markup.definitions(meanings))


def _what_was_learned(held_out_count: int, learned_count: int) -> str:
    if not learned_count:
        return (
            "The sentences are held out: the model was not given their labels, though it may have "
            "seen their words."
        )
    if not held_out_count:
        return (
            "<strong>The model was trained on the labels of all these sentences, so the scores are "
            "too high.</strong> To measure it, label some other sentences and keep them out of "
            "training."
        )
    return (
        f"<strong>The model was trained on the labels of {learned_count:,} of these sentences, so "
        "they are scored apart.</strong> The others are held out: it was not given their labels. "
        "Only those show how well it will do on more text."
    )

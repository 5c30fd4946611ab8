"""Scoring predicted tags or induced classes against a treebank's tags."""

from collections.abc import Sequence
from typing import Any

from ..corpus import UD_TAGS, Sentence
from ..errors import InputError
from .alignment import FEW_WORDS, check_filled, check_same_words, column_values, warn_of_copied_gold
from .copied_labels import agreement, why_upos_is_not_scored

# The key of each score of the classes, and its label in tables.
TAG_SCORES = {
    "accuracy": "accuracy",
    "many_to_one": "many-to-one",
    "one_to_one": "one-to-one",
    "v_measure": "V-measure",
}


def evaluate_tags(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], column: str | None = None
) -> dict[str, Any]:
    """Score predicted tags against gold tags. Words with no gold tag are not scored.

    >>> words = Sentence(["Owls", "hunt", "mice"])
    >>> scores = evaluate_tags([words.with_tags("NVN")], [words.with_tags("012")])
    >>> scores["many_to_one"], round(scores["one_to_one"])
    (100.0, 67)

    Args:
        gold: The treebank's sentences.
        predicted: The same sentences with predicted tags. Every score but `upos_accuracy` reads
            them from XPOS, or from UPOS if XPOS is empty throughout. If XPOS has a language's own
            tags beside a predicted UPOS, they are scored only if `column` is "xpos".
        column: The gold column, "upos" or "xpos". By default it is UPOS if the predictions are UD
            tags, and otherwise the column with more tags, which is XPOS in a tie.

    Returns:
        A dictionary with these keys. The scores are percentages.

        - `many_to_one`: the accuracy when each class is mapped to its most frequent gold tag.
        - `one_to_one`: the accuracy of the best mapping that uses no gold tag twice.
        - `v_measure`: the harmonic mean of homogeneity and completeness.
        - `accuracy`: the plain accuracy, given only if most predictions are names of gold tags.
        - `words`: the number of words that were scored.
        - `column`: the gold column that was used.
        - `upos_accuracy`: the plain accuracy of the predicted UPOS on the words that have a gold
          UPOS, whatever `column` is. It is given only if both corpora have UD's tags there, and
          the predicted ones do not seem to be copied from the analyser's input. They seem so if
          a word has none, if all equal the gold tags, or if 98% do while XPOS holds other tags.

    Raises:
        InputError: If the words differ, a predicted tag is missing, or there are no gold tags.
    """
    if column not in (None, "upos", "xpos"):
        raise InputError(f"the column must be upos or xpos, not {column!r}")
    gold = list(gold)
    predicted = list(predicted)
    check_same_words(gold, predicted)

    scores_upos = why_upos_is_not_scored(gold, predicted) is None
    predictions = _read_predictions(predicted)
    has_classes = any(map(str.isdecimal, set(predictions)))
    if scores_upos and not has_classes and column != "xpos":
        predictions = column_values(predicted, "upos")
    gold_columns = {name: column_values(gold, name) for name in ("upos", "xpos")}
    if column is None:
        column = _default_gold_column(gold_columns, predictions)
    _check_has_gold_tags(gold_columns, column)
    if any(_repeats_gold_tags(tags, predictions) for tags in gold_columns.values()):
        warn_of_copied_gold("tag", "a parser that reads its input's tags keeps them")

    scored_words = [index for index, tag in enumerate(gold_columns[column]) if tag]
    gold_tags = [gold_columns[column][index] for index in scored_words]
    predicted_tags = [predictions[index] for index in scored_words]

    scores: dict[str, Any] = _clustering_scores(gold_tags, predicted_tags)
    scores["words"] = len(gold_tags)
    scores["column"] = column
    if _uses_gold_names(gold_tags, predicted_tags):
        pairs = zip(gold_tags, predicted_tags, strict=True)
        correct = sum(1 for gold_tag, predicted_tag in pairs if gold_tag == predicted_tag)
        scores["accuracy"] = 100 * correct / len(gold_tags)
    if scores_upos:
        predicted_upos = column_values(predicted, "upos")
        scores["upos_accuracy"] = 100 * agreement(gold_columns["upos"], predicted_upos)
    return scores


def _repeats_gold_tags(gold_tags: list[str | None], predictions: list[str]) -> bool:
    """Return whether every gold tag is also predicted, and there are too many for luck."""
    tagged_words = len(gold_tags) - gold_tags.count(None)
    return tagged_words > FEW_WORDS and agreement(gold_tags, predictions) == 1


def _read_predictions(predicted: Sequence[Sentence]) -> list[str]:
    """Return every word's predicted tag: from XPOS, or from UPOS if XPOS is empty."""
    for column in ("xpos", "upos"):
        tags = column_values(predicted, column)
        if any(tags):
            check_filled(predicted, column, "predicted")
            return tags
    raise InputError("the predicted file has no tags in XPOS or UPOS")


def _default_gold_column(gold_columns: dict[str, list], predictions: list[str]) -> str:
    upos_count = len([tag for tag in gold_columns["upos"] if tag])
    xpos_count = len([tag for tag in gold_columns["xpos"] if tag])
    if upos_count > 0 and UD_TAGS.issuperset(predictions):
        return "upos"
    return "upos" if upos_count > xpos_count else "xpos"


def _check_has_gold_tags(gold_columns: dict[str, list], column: str) -> None:
    if any(gold_columns[column]):
        return
    other = "xpos" if column == "upos" else "upos"
    if any(gold_columns[other]):
        raise InputError(f"the gold file has no tags in {column.upper()}; try `column={other!r}`")
    raise InputError(f"the gold file has no tags in {column.upper()} or {other.upper()}")


def _clustering_scores(gold_tags: list[str], predicted_tags: list[str]) -> dict[str, float]:
    """Return the scores that do not depend on what the predicted classes are called."""
    # These are slow to import, and scoring trees does not need them.
    from scipy.optimize import linear_sum_assignment
    from sklearn.metrics.cluster import contingency_matrix, v_measure_score

    gold_ids = _as_ids(gold_tags)
    predicted_ids = _as_ids(predicted_tags)
    counts = contingency_matrix(gold_ids, predicted_ids)  # [gold tags, predicted classes]
    matched_tags, matched_classes = linear_sum_assignment(counts, maximize=True)
    return {
        "many_to_one": 100 * int(counts.max(axis=0).sum()) / len(gold_tags),
        "one_to_one": 100 * int(counts[matched_tags, matched_classes].sum()) / len(gold_tags),
        "v_measure": 100 * float(v_measure_score(gold_ids, predicted_ids)),
    }


def _as_ids(tags: list[str]) -> list[int]:
    """Number the tags, since scikit-learn is several times slower on strings."""
    id_of_tag = {tag: tag_id for tag_id, tag in enumerate(sorted(set(tags)))}
    return [id_of_tag[tag] for tag in tags]


def _uses_gold_names(gold_tags: list[str], predicted_tags: list[str]) -> bool:
    """Return whether most predictions are names of gold tags. A small gold file lacks some."""
    names = {tag for tag in set(gold_tags) if not tag.isdecimal()}  # Numbers match by accident.
    named_predictions = sum(1 for tag in predicted_tags if tag in names)
    return named_predictions > len(predicted_tags) / 2

"""Scoring predicted phrases against a treebank's bracketed trees."""

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from ..corpus.formats.head_rules import PENN_PUNCTUATION
from ..errors import InputError

if TYPE_CHECKING:
    from nltk import Tree

Spans = set[tuple[int, int]]  # each phrase's start and end, counted in gaps between words

_TRACE = "-NONE-"
_UNSCORED_TAGS = PENN_PUNCTUATION | {"$", "#"}


def evaluate_brackets(
    gold: Sequence["Tree"], predicted: Sequence["Tree"]
) -> dict[str, dict[str, float]]:
    """Compute the unlabelled bracketing F1 of predicted trees.

    Traces and punctuation, as the gold tree's Penn tags mark them, are first removed. Spans of one
    word and of the whole sentence are not scored, and a span that repeats counts once. Precision
    and recall are over all the spans of the corpus.

    Args:
        gold: The treebank's NLTK trees, with a tag above each word.
        predicted: Trees over the same words, with or without their punctuation.

    Returns:
        A dictionary of scores under `up_to_10`, for sentences of at most 10 words besides
        punctuation, and another under `all`. Each has the percentages `f1`, `precision` and
        `recall`; the F1 of the baselines `right_branching` and `left_branching`; and the number
        of `sentences`.

    Raises:
        InputError: If the words differ, or if a tree is not NLTK's.

    Example:
        >>> from nltk import Tree
        >>> gold = Tree.fromstring("(S (NP (DT the) (NN owl)) (VP (VBZ sees) (PRP us)) (. .))")
        >>> guess = Tree.fromstring("(X (X (X (T the) (T owl)) (T sees)) (T us))")
        >>> evaluate_brackets([gold], [guess])["all"]["f1"]
        50.0
    """
    gold, predicted = list(gold), list(predicted)
    if len(gold) != len(predicted):
        raise InputError(f"there are {len(gold)} gold trees, and {len(predicted)} predicted ones")
    if not all(hasattr(tree, "pos") for tree in gold + predicted):
        raise InputError("the trees must be NLTK's, as from `Tree.fromstring` or `PCFG.tree`")
    sentences = []
    for number, (gold_tree, predicted_tree) in enumerate(zip(gold, predicted, strict=True), 1):
        tagged = gold_tree.pos()
        is_scored = [tag != _TRACE and tag not in _UNSCORED_TAGS for _, tag in tagged]
        gold_spans = _spans(gold_tree, is_scored)
        predicted_spans = _spans(predicted_tree, _scored_leaves(predicted_tree, tagged, number))
        sentences.append((sum(is_scored), gold_spans, predicted_spans))
    short = [(length, *spans) for length, *spans in sentences if length <= 10]
    return {"up_to_10": _scores(short), "all": _scores(sentences)}


def _scored_leaves(
    predicted: "Tree", gold_tagged: list[tuple[str, str]], number: int
) -> list[bool]:
    """Return which of a predicted tree's leaves are scored, given the gold words and tags."""
    tokens = [(word, tag not in _UNSCORED_TAGS) for word, tag in gold_tagged if tag != _TRACE]
    without_punctuation = [(word, is_scored) for word, is_scored in tokens if is_scored]
    for expected in tokens, without_punctuation:
        if predicted.leaves() == [word for word, _ in expected]:
            return [is_scored for _, is_scored in expected]
    raise InputError(f"the gold and the predicted tree number {number} have different words")


def _spans(tree: "Tree", is_scored: list[bool]) -> Spans:
    """Return the spans of the phrases among the scored leaves, without the trivial ones."""
    scored_before = list(accumulate(is_scored, initial=0))
    spans = set()

    def end_of(node: "Tree | str", start: int) -> int:
        if isinstance(node, str):
            return start + 1
        end = start
        for child in node:
            end = end_of(child, end)
        spans.add((scored_before[start], scored_before[end]))
        return end

    end_of(tree, 0)
    return {(start, end) for start, end in spans if 1 < end - start < sum(is_scored)}


def _scores(sentences: Sequence[tuple]) -> dict[str, float]:
    """Return the scores of some sentences, each given as its length, gold spans and predicted."""
    lengths = [length for length, _, _ in sentences]
    gold = [spans for _, spans, _ in sentences]
    predicted = [spans for _, _, spans in sentences]
    right_branching = [{(start, n) for start in range(1, n - 1)} for n in lengths]
    left_branching = [{(0, end) for end in range(2, n)} for n in lengths]
    return _agreement(gold, predicted) | {
        "right_branching": _agreement(gold, right_branching)["f1"],
        "left_branching": _agreement(gold, left_branching)["f1"],
        "sentences": len(sentences),
    }


def _agreement(gold: Sequence[Spans], predicted: Sequence[Spans]) -> dict[str, float]:
    correct = sum(len(a & b) for a, b in zip(gold, predicted, strict=True))
    in_gold, in_predicted = sum(map(len, gold)), sum(map(len, predicted))
    return {
        "f1": 200 * correct / max(in_gold + in_predicted, 1),
        "precision": 100 * correct / max(in_predicted, 1),
        "recall": 100 * correct / max(in_gold, 1),
    }

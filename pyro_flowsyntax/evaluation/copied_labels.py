"""Telling predicted labels from gold labels that an analyser only copied from its input.

An analyser leaves alone the columns that it does not predict, so its output for a treebank can
hold the treebank's own labels. A file does not say where a label came from, and the only evidence
is how well it agrees with the gold file. In doubt a score is withheld, even though a few words
can all be right by luck: a missing score misleads nobody, but a false 100% does.
"""

from collections.abc import Sequence

from ..corpus import UD_TAGS, Sentence
from ..corpus.labels import has_relations
from .alignment import column_values

# A copy need not be exact, since the input may have had a few gaps or a few corrections.
_NEARLY_ALL = 0.98

Labels = Sequence[str | None]


def agreement(gold_labels: Labels, predicted_labels: Labels) -> float:
    """Return the share of the words with a gold label that have the same predicted one, or 0."""
    pairs = zip(gold_labels, predicted_labels, strict=True)
    matches = [gold == predicted for gold, predicted in pairs if gold is not None]
    return matches.count(True) / max(len(matches), 1)


def why_upos_is_not_scored(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> str | None:
    """Return the reason not to score the UPOS of `predicted`, or None if it can be scored."""
    gold_upos = column_values(gold, "upos")
    predicted_upos = column_values(predicted, "upos")
    for role, tags in ("gold", gold_upos), ("predicted", predicted_upos):
        if not any(tags):
            return f"the {role} file has no UPOS"
    if None in predicted_upos:
        return "some words have no predicted UPOS, so the rest were probably copied from the input"

    predicted_xpos = column_values(predicted, "xpos")
    xpos_holds_other_tags = any(predicted_xpos) and predicted_xpos != predicted_upos
    share = agreement(gold_upos, predicted_upos)
    if share == 1 or (xpos_holds_other_tags and share >= _NEARLY_ALL):
        return _probably_copied("tags", share)

    for role, tags in ("gold", gold_upos), ("predicted", predicted_upos):
        if not _are_mostly_ud_tags(tags):
            return f"the {role} file's UPOS does not hold UD's tags"
    return None


def why_relations_are_not_scored(
    gold: Sequence[Sentence], predicted: Sequence[Sentence]
) -> str | None:
    """Return the reason not to score the relations of `predicted`, or None if they can be."""
    for role, corpus in ("gold", gold), ("predicted", predicted):
        if not has_relations(corpus):
            return f"the {role} file has no relations besides root, punct and dep"

    # A parser that keeps its input's relations may still choose another word as the root.
    gold_relations = []
    predicted_relations = []
    for gold_tree, predicted_tree in zip(gold, predicted, strict=True):
        for index, heads in enumerate(zip(gold_tree.heads, predicted_tree.heads, strict=True)):
            is_a_root = 0 in heads
            if not is_a_root:
                gold_relations.append(gold_tree.relations[index])
                predicted_relations.append(predicted_tree.relations[index])
    # Nearly all is not enough here: a parser that was taught a simple grammar does as well.
    share = agreement(gold_relations, predicted_relations)
    if share == 1:
        return _probably_copied("relations", share)
    return None


def _probably_copied(labels: str, share: float) -> str:
    how_many = "all" if share == 1 else "nearly all"
    return f"{how_many} the {labels} equal the gold ones, so they may be copied from the input"


def _are_mostly_ud_tags(tags: Labels) -> bool:
    given_tags = [tag for tag in tags if tag is not None]
    ud_tags = [tag for tag in given_tags if tag in UD_TAGS]
    return len(ud_tags) > len(given_tags) / 2

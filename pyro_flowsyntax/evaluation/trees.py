"""Scoring predicted dependency trees against a treebank's trees."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ..corpus import UD_TAGS, Sentence
from ..corpus.formats.head_rules import PENN_PUNCTUATION
from ..corpus.heads import crossing_words
from ..corpus.labels import has_relations
from ..corpus.punctuation import is_punctuation
from ..errors import InputError
from .alignment import (
    FEW_WORDS,
    check_filled,
    check_same_words,
    column_values,
    location_note,
    warn_of_copied_gold,
)
from .copied_labels import why_relations_are_not_scored

# Each score's key, and its label in tables.
TREE_SCORES = {
    "directed": "directed",
    "labelled": "labelled",
    "labelled_with_subtypes": "labelled, with subtypes",
    "undirected": "undirected",
    "next_word": "baseline: next word",
    "previous_word": "baseline: previous word",
    "crossing_recall": "recall of crossing arcs",
    "crossing_arcs": "crossing arcs",
    "words": "words",
}

_STANDARD_PUNCTUATION_TAGS = PENN_PUNCTUATION | {"$", "#", "PUNCT"}


def evaluate_trees(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], *, skip_single_words: bool = False
) -> dict[str, dict[str, float]]:
    """Compute the attachment scores of predicted trees.

    Words that are punctuation in the gold tree are first removed from both trees, and their
    dependents go to their nearest remaining ancestor. The attachment of the root word is scored.

    Args:
        gold: The treebank's sentences.
        predicted: The same sentences with predicted heads.
        skip_single_words: Whether to leave out sentences that have one word besides punctuation.

    Returns:
        A dictionary of scores under `up_to_10`, for sentences of at most 10 words besides
        punctuation, and another under `all`. The scores are percentages of the words, or 0 if
        there are none. Each dictionary has these keys.

        - `directed`: the word has the right head.
        - `labelled`: it has the right head and relation, ignoring any subtype after a colon. This
          is given only if both corpora have relations besides root, punct and dep. It is left
          out if all the relations besides the roots' equal the gold ones, since they were then
          probably copied from the analyser's input.
        - `labelled_with_subtypes`: the same, but the whole relation must be right, so that
          `comp:obj` differs from `comp:aux`. It is given whenever `labelled` is.
        - `undirected`: its arc is in the gold tree, in either direction.
        - `next_word`: the directed score of attaching every word to the next one.
        - `previous_word`: the directed score of attaching every word to the previous one.
        - `words`: the number of words that were scored.

        If any gold arc is crossing, both dictionaries have two more keys. An arc is crossing, or
        non-projective, if some word between its ends does not descend from its head.

        - `crossing_arcs`: the number of such arcs in the gold trees.
        - `crossing_recall`: the percentage of them whose dependent has the right head.

    Raises:
        InputError: If the words differ, or a head is missing.
    """
    gold = list(gold)
    predicted = list(predicted)
    check_same_words(gold, predicted)
    check_filled(gold, "heads", "gold")
    check_filled(predicted, "heads", "predicted")
    if _seems_copied_from_gold(gold, predicted):
        warn_of_copied_gold(
            "head", "tagging keeps its input's heads, and only parsing predicts them"
        )

    score_names = ["directed", "undirected", "next_word", "previous_word"]
    if why_relations_are_not_scored(gold, predicted) is None:
        score_names += ["labelled", "labelled_with_subtypes"]

    gold_tags = [_tags_of(sentence) for sentence in gold]
    punctuation_tags = _find_punctuation_tags(gold, gold_tags)
    short_counts: Counter[str] = Counter()
    all_counts: Counter[str] = Counter()
    for gold_sentence, tags, predicted_sentence in zip(gold, gold_tags, predicted, strict=True):
        scored_words = _words_besides_punctuation(gold_sentence, tags, punctuation_tags)
        if skip_single_words and len(scored_words) == 1:
            continue
        counts = _count_correct(gold_sentence, predicted_sentence, scored_words)
        all_counts.update(counts)
        if len(scored_words) <= 10:
            short_counts.update(counts)

    results = {}
    for name, totals in ("up_to_10", short_counts), ("all", all_counts):
        scores = {score: _percentage(totals[score], totals["words"]) for score in score_names}
        scores["words"] = totals["words"]
        if all_counts["crossing_arcs"] > 0:
            found, crossing = totals["crossing_arcs_found"], totals["crossing_arcs"]
            scores["crossing_arcs"] = crossing
            scores["crossing_recall"] = _percentage(found, crossing)
        results[name] = scores
    return results


def format_score(scores: Mapping[str, float], key: str) -> str:
    """Return one score or count for a table, or a dash if there was nothing to score."""
    if key not in scores:
        return "-"
    if key in ("words", "crossing_arcs"):
        return f"{scores[key]:,}"
    out_of = scores["crossing_arcs"] if key == "crossing_recall" else scores["words"]
    return f"{scores[key]:.1f}" if out_of else "-"


def _percentage(part: int, whole: int) -> float:
    return 100 * part / max(whole, 1)


def _seems_copied_from_gold(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> bool:
    """Return whether the predicted trees are the gold ones, and are unlikely to be so by luck.

    A parser writes its own relations, so even a perfect one seldom matches both columns.
    """
    for gold_sentence, predicted_sentence in zip(gold, predicted, strict=True):
        if gold_sentence.heads != predicted_sentence.heads:
            return False
        if gold_sentence.relations != predicted_sentence.relations:
            return False
    relations = column_values(gold, "relations")
    return len(relations) > FEW_WORDS or None in relations or has_relations(gold)


def _tags_of(sentence: Sentence) -> list[str | None]:
    """Return each word's UPOS if that is a UD tag, and otherwise its XPOS if it has one."""
    return [
        upos if upos in UD_TAGS else (xpos or upos)
        for upos, xpos in zip(sentence.upos, sentence.xpos, strict=True)
    ]


def _find_punctuation_tags(gold: Sequence[Sentence], gold_tags: list[list[str | None]]) -> set[str]:
    """Return UD's and Penn's punctuation tags, and any others that are mostly given to marks."""
    pair_counts: Counter[tuple[str, str | None]] = Counter()
    for sentence, tags in zip(gold, gold_tags, strict=True):
        pair_counts.update(zip(sentence, tags, strict=True))

    tagset = set()
    mark_counts: Counter[str] = Counter()
    word_counts: Counter[str] = Counter()
    for (word, tag), count in pair_counts.items():
        if not tag:
            continue
        tagset.add(tag)
        if word in ("'", "’"):  # A lone apostrophe says nothing, since it may be a possessive.
            continue
        if is_punctuation(word):
            mark_counts[tag] += count
        else:
            word_counts[tag] += count

    mark_tags = {tag for tag in tagset if mark_counts[tag] > word_counts[tag]}
    if tagset & _STANDARD_PUNCTUATION_TAGS:
        # Beside PUNCT or Penn's tags, SYM and X are words on purpose, however they are spelled.
        mark_tags -= UD_TAGS
    return mark_tags | _STANDARD_PUNCTUATION_TAGS


def _words_besides_punctuation(
    sentence: Sentence, tags: list[str | None], punctuation_tags: set[str]
) -> list[int]:
    """Return the numbers, from 1, of the words to score. An untagged word goes by its spelling."""
    numbers = []
    for number, (word, tag) in enumerate(zip(sentence, tags, strict=True), 1):
        is_mark = (tag in punctuation_tags) if tag else is_punctuation(word)
        if not is_mark:
            numbers.append(number)
    return numbers


def _count_correct(gold: Sentence, predicted: Sentence, scored_words: list[int]) -> Counter[str]:
    """Return how many of one sentence's words each score counts as right, and how many it has."""
    gold_heads = _heads_among(gold, scored_words)
    predicted_heads = _heads_among(predicted, scored_words)
    length = len(scored_words)

    counts = Counter(words=length)
    for index, gold_head in enumerate(gold_heads):
        word = index + 1
        predicted_head = predicted_heads[index]
        if predicted_head == gold_head:
            counts["directed"] += 1
            counts["undirected"] += 1
            gold_relation = gold.relations[scored_words[index] - 1]
            predicted_relation = predicted.relations[scored_words[index] - 1]
            if _without_subtype(predicted_relation) == _without_subtype(gold_relation):
                counts["labelled"] += 1
            if predicted_relation == gold_relation:
                counts["labelled_with_subtypes"] += 1
        elif predicted_head > 0 and gold_heads[predicted_head - 1] == word:  # a reversed arc
            counts["undirected"] += 1

        # In the baselines, the last word and the first word respectively are the root.
        next_word = word + 1 if word < length else 0
        if gold_head == next_word:
            counts["next_word"] += 1
        if gold_head == word - 1:
            counts["previous_word"] += 1

    for word in crossing_words(gold_heads):
        counts["crossing_arcs"] += 1
        if predicted_heads[word - 1] == gold_heads[word - 1]:
            counts["crossing_arcs_found"] += 1
    return counts


def _without_subtype(relation: str | None) -> str | None:
    return None if relation is None else relation.partition(":")[0]


def _heads_among(sentence: Sentence, kept_words: list[int]) -> list[int]:
    """Return each kept word's nearest kept ancestor, counted among the kept words from 1."""
    new_number = {old: new for new, old in enumerate([0, *kept_words])}
    head_of = [0, *(head or 0 for head in sentence.heads)]  # indexed by a word's number
    new_heads = []
    for word in kept_words:
        head = head_of[word]
        steps = 0
        while head not in new_number:
            head = head_of[head]
            steps += 1
            if steps > len(head_of):
                raise InputError(f"the heads of a sentence{location_note(sentence)} form a cycle")
        new_heads.append(new_number[head])
    return new_heads

"""Scoring induced tags and trees against a treebank. All scores are percentages."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from ..errors import InputError
from .corpus import UD_TAGS, Sentence
from .corpus.head_rules import PENN_PUNCTUATION
from .corpus.punctuation import is_punctuation

_UNSCORED_TAGS = PENN_PUNCTUATION | {"$", "#", "PUNCT"}
# Each score's key, and its label in tables.
TAG_SCORES = {
    "accuracy": "accuracy",
    "many_to_one": "many-to-one",
    "one_to_one": "one-to-one",
    "v_measure": "V-measure",
}
TREE_SCORES = {
    "directed": "directed",
    "undirected": "undirected",
    "next_word": "baseline: next word",
    "previous_word": "baseline: previous word",
}


def evaluate_tags(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], column: str | None = None
) -> dict[str, Any]:
    """Give `many_to_one`, `one_to_one`, `v_measure`, `words`, `column` and perhaps `accuracy`.

    Predictions are read from XPOS, and from UPOS only if XPOS is empty throughout, since a tagged
    file often still holds its gold UPOS. `column` names the gold column. By default it is UPOS if
    the predictions are UD's names, and otherwise the fuller column, XPOS in a tie. Words with no
    gold tag are not scored. `accuracy` is given when most predictions are gold tag names.

    >>> words = Sentence(["Owls", "hunt", "mice"])
    >>> scores = evaluate_tags([words.with_tags("NVN")], [words.with_tags("012")])
    >>> scores["many_to_one"], round(scores["one_to_one"])
    (100.0, 67)
    """
    from scipy.optimize import linear_sum_assignment
    from sklearn.metrics.cluster import contingency_matrix, v_measure_score

    if column not in (None, "upos", "xpos"):
        raise InputError(f"the column must be upos or xpos, not {column!r}")
    gold, predicted = list(gold), list(predicted)
    _check_same_words(gold, predicted)
    source = "xpos" if any(_values(predicted, "xpos")) else "upos"
    if not any(guesses := _values(predicted, source)):
        raise InputError("the predicted file has no tags in XPOS or UPOS")
    _check_filled(predicted, source, "predicted")
    column = column or _default_column(gold, guesses)
    pairs = [pair for pair in zip(_values(gold, column), guesses, strict=True) if pair[0]]
    if not pairs:
        other = "xpos" if column == "upos" else "upos"
        hint = f"; try `column={other!r}`" if any(_values(gold, other)) else f" or {other.upper()}"
        raise InputError(f"the gold file has no tags in {column.upper()}{hint}")

    answers, guesses = map(list, zip(*pairs, strict=True))
    table = contingency_matrix(answers, guesses)
    matched = table[linear_sum_assignment(table, maximize=True)]
    scores = {
        "many_to_one": 100 * int(table.max(axis=0).sum()) / len(pairs),
        "one_to_one": 100 * int(matched.sum()) / len(pairs),
        "v_measure": 100 * float(v_measure_score(answers, guesses)),
        "words": len(pairs),
        "column": column,
    }
    # "Most", because a small gold file lacks some of the names in its tag set.
    names = {answer for answer in answers if not answer.isdecimal()}
    if 2 * sum(guess in names for guess in guesses) > len(pairs):
        scores["accuracy"] = 100 * sum(answer == guess for answer, guess in pairs) / len(pairs)
    return scores


def evaluate_trees(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], *, skip_single_words: bool = False
) -> dict[str, dict[str, float]]:
    """Give attachment scores for sentences of `up_to_10` words and for `all`.

    Each holds `directed`, `undirected`, `words`, and the directed scores of the baselines that
    make every word depend on the `next_word` or the `previous_word`; all are 0 with no words.
    Gold punctuation is removed from both trees first, its dependents going to their nearest
    kept ancestor. The root counts as an arc.
    """
    gold, predicted = list(gold), list(predicted)
    _check_same_words(gold, predicted)
    _check_filled(gold, "heads", "gold")
    _check_filled(predicted, "heads", "predicted")
    totals: dict[str, Counter[str]] = {"up_to_10": Counter(), "all": Counter()}
    for answer, guess in zip(gold, predicted, strict=True):
        kept = _scored_words(answer)
        if len(kept) == 1 and skip_single_words:
            continue
        counts = _count_arcs(_heads_among(answer, kept), _heads_among(guess, kept))
        totals["all"].update(counts)
        if len(kept) <= 10:
            totals["up_to_10"].update(counts)
    return {
        group: {score: 100 * total[score] / max(total["words"], 1) for score in TREE_SCORES}
        | {"words": total["words"]}
        for group, total in totals.items()
    }


def _values(corpus: Sequence[Sentence], column: str) -> list[Any]:
    return [value for sentence in corpus for value in getattr(sentence, column)]


def _default_column(gold: Sequence[Sentence], guesses: list[str]) -> str:
    upos, xpos = (sum(map(bool, _values(gold, column))) for column in ("upos", "xpos"))
    return "upos" if upos > xpos or (upos and UD_TAGS.issuperset(guesses)) else "xpos"


def _at(sentence: Sentence) -> str:
    return f" ({sentence.location})" if sentence.location else ""


def _check_same_words(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> None:
    if not gold:
        raise InputError("the gold file has no sentences")
    for number, (answer, guess) in enumerate(zip(gold, predicted, strict=False), 1):
        spellings = ([unicodedata.normalize("NFC", word) for word in s] for s in (answer, guess))
        for position, words in enumerate(zip_longest(*spellings), 1):
            if words[0] != words[1]:
                left, right = ("the sentence's end" if w is None else repr(w) for w in words)
                raise InputError(
                    f"the words differ at sentence {number}, word {position}: gold has "
                    f"{left}{_at(answer)} but predicted has {right}{_at(guess)}"
                )
    if len(gold) != len(predicted):
        extra = max(gold, predicted, key=len)[min(len(gold), len(predicted))]
        raise InputError(
            f"gold has {len(gold)} sentences but predicted has {len(predicted)}; "
            f"the first one over is {' '.join(extra)[:40]!r}{_at(extra)}"
        )


def _check_filled(corpus: Sequence[Sentence], column: str, role: str) -> None:
    for number, sentence in enumerate(corpus, 1):
        values = getattr(sentence, column)
        if None in values:
            heading = "HEAD" if column == "heads" else column.upper()
            raise InputError(
                f"the {role} file has no {heading} for "
                f"{sentence[values.index(None)]!r} in sentence {number}{_at(sentence)}"
            )


def _scored_words(gold: Sentence) -> list[int]:
    """The numbers of the words that are not punctuation, going by the best evidence there is."""
    kept = []
    for number, (word, upos, xpos) in enumerate(zip(gold, gold.upos, gold.xpos, strict=True), 1):
        tag = upos if upos in UD_TAGS else xpos or upos
        if not (tag in _UNSCORED_TAGS if tag else is_punctuation(word)):
            kept.append(number)
    return kept


def _heads_among(sentence: Sentence, kept: list[int]) -> list[int]:
    renumbered = {old: new for new, old in enumerate([0, *kept])}
    heads = [0, *(head or 0 for head in sentence.heads)]
    result = []
    for word in kept:
        head, steps = heads[word], 0
        while head not in renumbered:
            head, steps = heads[head], steps + 1
            if steps > len(heads):
                raise InputError(f"the heads of a sentence{_at(sentence)} form a cycle")
        result.append(renumbered[head])
    return result


def _count_arcs(gold: list[int], predicted: list[int]) -> Counter[str]:
    counts = Counter(words=len(gold))
    for word, (answer, guess) in enumerate(zip(gold, predicted, strict=True), 1):
        counts["directed"] += guess == answer
        counts["undirected"] += guess == answer or (guess > 0 and gold[guess - 1] == word)
        counts["next_word"] += answer == (word + 1) % (len(gold) + 1)
        counts["previous_word"] += answer == word - 1
    return counts

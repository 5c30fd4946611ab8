"""`flowsyntax evaluate tags` and `flowsyntax evaluate trees`."""

import json
from typing import TYPE_CHECKING, Annotated

from .reading import Reader, reads_corpora
from .shared import AsJson, argument, check_paths, option

if TYPE_CHECKING:
    from ..corpus import Sentence

Gold = Annotated[str, argument("GOLD", "The treebank.")]
Predicted = Annotated[
    str, argument("PREDICTED", "The output of `tag` or `parse`, or - for standard input.")
]
Column = Annotated[str | None, option("The gold column: upos or xpos.", metavar="NAME")]
SkipSingle = Annotated[
    bool, option("Leave out one-word sentences, as the paper's code does.", "--skip-single-words")
]

_ENCODING_ADVICE = (
    "save the predictions as UTF-8, or write them with -o (PowerShell's > writes UTF-16)"
)


@reads_corpora
def tags(
    gold: Gold,
    predicted: Predicted,
    column: Column = None,
    as_json: AsJson = False,
    *,
    reader: Reader,
) -> None:
    """Many-to-one, one-to-one and V-measure of the classes, and the accuracy of UPOS."""
    from ..evaluation.copied_labels import why_upos_is_not_scored
    from ..evaluation.tags import TAG_SCORES, evaluate_tags

    gold_corpus, predicted_corpus = _read_corpora(gold, predicted, reader)
    scores = evaluate_tags(gold_corpus, predicted_corpus, column)
    if "upos_accuracy" in scores:
        upos_line = f"UPOS accuracy {scores['upos_accuracy']:.1f}, against gold UPOS"
    else:
        upos_line = f"UPOS is not scored: {why_upos_is_not_scored(gold_corpus, predicted_corpus)}"
    if as_json:
        print(json.dumps(scores))
        if "upos_accuracy" not in scores:
            reader.say(upos_line)
        return

    print(f"{scores['words']:,} words, against gold {scores['column'].upper()}")
    for measure, label in TAG_SCORES.items():
        if measure in scores:
            print(f"{label:12}{scores[measure]:6.1f}")
    print(upos_line)


@reads_corpora
def trees(
    gold: Gold,
    predicted: Predicted,
    skip_single_words: SkipSingle = False,
    as_json: AsJson = False,
    *,
    reader: Reader,
) -> None:
    """The share of words with the right head, without punctuation, beside two baselines."""
    from ..evaluation.copied_labels import why_relations_are_not_scored
    from ..evaluation.trees import TREE_SCORES, evaluate_trees, format_score

    gold_corpus, predicted_corpus = _read_corpora(gold, predicted, reader)
    scores = evaluate_trees(gold_corpus, predicted_corpus, skip_single_words=skip_single_words)
    reason = why_relations_are_not_scored(gold_corpus, predicted_corpus)
    relations_line = f"Relations are not scored: {reason}"
    if as_json:
        print(json.dumps(scores))
        if reason is not None:
            reader.say(relations_line)
        return

    on_short = scores["up_to_10"]
    on_all = scores["all"]
    _print_row("", "up to 10", "all")
    for measure, label in TREE_SCORES.items():
        if measure in on_all:
            _print_row(label, format_score(on_short, measure), format_score(on_all, measure))
    if reason is not None:
        print(relations_line)


def _read_corpora(
    gold: str, predicted: str, reader: Reader
) -> tuple[list["Sentence"], list["Sentence"]]:
    """Return the sentences at the two paths. The command's options describe only the gold file."""
    check_paths([gold, predicted])
    # The predictions were written by `tag` or `parse`, so the defaults read them.
    default_reader = Reader(quiet=reader.quiet)
    predictions = default_reader.read(predicted, overrule="", advice=_ENCODING_ADVICE)
    return list(reader.read(gold)), list(predictions)


def _print_row(label: str, on_short: str, on_all: str) -> None:
    print(f"{label:24}{on_short:>10}{on_all:>10}")

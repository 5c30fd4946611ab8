"""Scores the tokeniser against treebanks; docs/text.md has the method.

python benchmarks/segmentation.py [PATTERN...]    # by default "ud/*-test.conllu*", the suite
python benchmarks/segmentation.py --labelled [PATTERN...]    # with learned corrections
"""

import argparse
import random
import statistics
import tempfile
import warnings
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, chain, pairwise
from pathlib import Path

import corpora
import internals

import pyro_flowsyntax as fs

SENTENCES_PER_PARAGRAPH = 10
LABELLED_SENTENCES = 10, 50
SAMPLES = 5


def gold_text_and_words(sentence: fs.Sentence) -> tuple[str, list[str]]:
    """Return the sentence's text, ending in a space if one follows, and its gold tokenisation."""
    lines = sentence.to_conllu().strip().split("\n")
    text_comment = next(line for line in lines if line.startswith("# text ="))
    text = text_comment.partition("=")[2].strip()

    words = []
    words_covered = 0
    space_follows = True
    for line in lines:
        if line.startswith("#"):
            continue
        token_id, form, *_, misc = line.split("\t")
        is_empty_node = "." in token_id
        if is_empty_node:
            continue
        ids = [int(number) for number in token_id.split("-")]  # two, for a multiword token
        is_inside_multiword_token = ids[0] <= words_covered
        if is_inside_multiword_token:
            continue
        words_covered = ids[-1]
        space_follows = "SpaceAfter=No" not in misc
        parts = sentence[ids[0] - 1 : ids[-1]]
        if "".join(parts) == form:
            words += parts
        else:
            words.append(form)  # No tokeniser can split "zum" into "zu dem".

    if space_follows:
        text += " "
    return text, words


def spans(pieces: Iterable[str]) -> set[tuple[int, int]]:
    """Return where each piece of a text starts and ends, not counting spaces."""
    lengths = [len("".join(piece.split())) for piece in pieces]
    return set(pairwise(accumulate(lengths, initial=0)))


def f1(gold: Iterable[str], predicted: Iterable[str]) -> float:
    """Return F1 in percent. A predicted piece is right if both its ends are."""
    gold_spans = spans(gold)
    predicted_spans = spans(predicted)
    return 100 * 2 * len(gold_spans & predicted_spans) / (len(gold_spans) + len(predicted_spans))


def tokenise(texts: list[str], language: str | None) -> list[fs.Sentence]:
    """Join the sentences' texts into paragraphs, and return what we read from those."""
    paragraphs = []
    for start in range(0, len(texts), SENTENCES_PER_PARAGRAPH):
        paragraphs.append("".join(texts[start : start + SENTENCES_PER_PARAGRAPH]))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "prose.txt")
        path.write_text("\n\n".join(paragraphs), "utf-8")
        return fs.read_corpus(path, format="prose", language=language)


def score_treebank(path: Path, language: str) -> list[float]:
    """Return the F1 of words, without and with the language, and then that of sentences."""
    gold_texts = []
    gold_words = []
    for sentence in fs.read_corpus(path):
        text, words = gold_text_and_words(sentence)
        gold_texts.append(text)
        gold_words += words

    word_scores = []
    sentence_scores = []
    for given_language in None, language:
        predicted = tokenise(gold_texts, given_language)
        word_scores.append(f1(gold_words, chain.from_iterable(predicted)))
        sentence_scores.append(f1(gold_texts, ["".join(sentence) for sentence in predicted]))
    return word_scores + sentence_scores


def located_words(sentences: Iterable[fs.Sentence]) -> set[tuple]:
    """Return each word's start and end in the text, not counting spaces.

    Words that do not spell their token have its start and end, their position and their letters.
    """
    located: set[tuple] = set()
    start = 0
    for form, words in chain.from_iterable(map(internals.written_tokens, sentences)):
        end = start + len("".join(form.split()))
        if "".join(words).lower() == form.lower():
            located |= {(start + first, start + last) for first, last in spans(words)}
        else:
            located |= {(start, end, number, word.lower()) for number, word in enumerate(words)}
        start = end
    return located


def score_learning(path: Path, language: str) -> list[list[float]]:
    """Return each sample's F1 of words: without labelled sentences, and with each number of them.

    The sample is drawn from the file, and only the other sentences are scored.
    """
    gold = fs.read_corpus(path)
    texts = [gold_text_and_words(sentence)[0] for sentence in gold]
    text = tokenise(texts, language)
    sentence_ends = sorted(end for _, end in spans(texts))
    gold_words = located_words(gold)

    def held_out_f1(predicted: list[fs.Sentence], sample: list[int]) -> float:
        expected, found = (
            {word for word in words if bisect_right(sentence_ends, word[0]) not in sample}
            for words in (gold_words, located_words(predicted))
        )
        return 100 * 2 * len(expected & found) / (len(expected) + len(found))

    scores = []
    for seed in range(SAMPLES):
        sample = random.Random(seed).sample(range(len(gold)), max(LABELLED_SENTENCES))
        row = [held_out_f1(text, sample)]
        for size in LABELLED_SENTENCES:
            labelled = [gold[number] for number in sample[:size]]
            row.append(held_out_f1(internals.retokenised(text, labelled), sample))
        scores.append(row)
    return scores


def learning_cells(path: Path, language: str) -> list[str]:
    scores = score_learning(path, language)
    before, *after = zip(*scores, strict=True)
    worst_change = min(score - row[0] for row in scores for score in row[1:])
    cells = [f"{statistics.mean(each):.1f} ±{statistics.stdev(each):.1f}" for each in after]
    return [f"{statistics.mean(before):.1f}", *cells, f"{worst_change:+.1f}"]


def rule_cells(path: Path, language: str) -> list[str]:
    return [f"{score:.1f}" for score in score_treebank(path, language)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["ud/*-test.conllu*"])
    parser.add_argument("--labelled", action="store_true")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "some words were split")  # The defaults are what is scored.
    cells_of = rule_cells
    headings = ["words", "with `--language`", "sentences", "with `--language`"]
    if arguments.labelled:
        cells_of = learning_cells
        headings = ["no labels", *(f"{n} sentences" for n in LABELLED_SENTENCES), "worst change"]

    print(f"| treebank | {' | '.join(headings)} |")
    print("| --- | --- | --- | --- | --- |")
    for pattern in arguments.patterns:
        for path in sorted(corpora.data_folder().glob(pattern)):
            treebank = path.name.partition("-")[0]  # such as de_gsd
            language = treebank.partition("_")[0]
            print(f"| {treebank} | {' | '.join(cells_of(path, language))} |", flush=True)


if __name__ == "__main__":
    main()

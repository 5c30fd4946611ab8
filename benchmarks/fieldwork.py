"""The rounds of docs/labelling.md: from raw Wolof text and a word list to a valid treebank.

    FLOWSYNTAX_TEST_DATA=FOLDER python benchmarks/fieldwork.py WORK_FOLDER [--seed N]

It runs the commands of that page, and prints the scores after each round. The Wolof treebank plays
the linguist: each suggested sentence is replaced by the treebank's own analysis of the same text.
The test file is used only for scoring.
"""

import argparse
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import corpora
from scoring import accuracy, score_morphology, words_only

import pyro_flowsyntax as fs

LANGUAGE = "wo"
ROUNDS = 10, 20, 40  # suggested sentences
LISTED_WORDS = 300


def text_of(sentence: fs.Sentence) -> str:
    return re.search(r"^# text = (.*)$", sentence.to_conllu(), re.MULTILINE)[1]


def write_word_list(treebank: list[fs.Sentence], path: Path) -> None:
    """Write the commonest words, with each tag and lemma that they have."""
    counts = Counter(word for sentence in treebank for word in sentence)
    commonest = {word for word, _ in counts.most_common(LISTED_WORDS)}
    rows = Counter(row for s in treebank for row in zip(s, s.upos, s.lemmas, strict=True))
    lines = ["\t".join(row) for row, _ in rows.most_common() if row[0] in commonest]
    path.write_text("\n".join(["word\ttag\tlemma", *lines, ""]), "utf-8")


def correct(path: Path, treebank: list[fs.Sentence]) -> None:
    """Correct a file of suggestions. A sentence whose boundaries the treebank lacks is deleted."""
    analysis_of = {text_of(sentence): sentence for sentence in treebank}
    corrected = []
    for suggested in fs.read_corpus(path):
        gold = analysis_of.get(text_of(suggested))
        if gold is not None:
            note_of = dict(zip(suggested, suggested.misc_values("Suggested"), strict=True))
            corrected.append(gold.with_misc_values("Suggested", list(map(note_of.get, gold))))
    fs.write_corpus(corrected, path)


def run(command: str, folder: Path) -> float:
    """Run a command of this Python environment, and return its time in seconds."""
    print(f"$ {command}", file=sys.stderr, flush=True)
    program, *arguments = command.split()
    began = time.perf_counter()
    subprocess.run([Path(sys.executable).with_name(program), *arguments], cwd=folder, check=True)
    return time.perf_counter() - began


def print_scores(model: Path, seconds: float) -> None:
    parser, gold = fs.load(model), corpora.ud_file(LANGUAGE, "test")
    parsed = parser.parse(words_only(gold))
    trees = fs.evaluate_trees(gold, parsed)["all"]
    scores = {"upos": accuracy(gold, parsed, "upos"), "uas": trees["directed"]}
    scores |= {"las": trees["labelled"], **score_morphology(gold, parsed)}
    figures = ", ".join(f"{name} {value:.1f}" for name, value in scores.items())
    labelled = parser.info()["trained_on"]["labelled_sentences"]
    print(f"{labelled} sentences, {seconds:.0f} s: {figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="a new folder for the files")
    parser.add_argument("--seed", type=int, default=4)
    arguments = parser.parse_args()
    folder = arguments.folder
    (folder / "labelled").mkdir(parents=True)
    treebank = corpora.ud_file(LANGUAGE, "train") + corpora.ud_file(LANGUAGE, "dev")
    (folder / "text.txt").write_text("\n\n".join(map(text_of, treebank)), "utf-8")
    write_word_list(corpora.ud_file(LANGUAGE, "dev"), folder / "words.tsv")

    train = "flowsyntax train parser text.txt -o parser.fsx"
    seconds = run(f"{train} --dictionary words.tsv --seed {arguments.seed}", folder)
    print_scores(folder / "parser.fsx", seconds)
    for number, count in enumerate(ROUNDS, 1):
        name = f"labelled/round-{number}.conllu"
        run(f"flowsyntax suggest parser.fsx text.txt -n {count} -o {name}", folder)
        correct(folder / name, treebank)
        seconds = run(f"{train} --init parser.fsx --labelled labelled", folder)
        print_scores(folder / "parser.fsx", seconds)
    run("flowsyntax parse parser.fsx text.txt -o treebank.conllu", folder)
    run(f"udvalidate --lang {LANGUAGE} --level 3 --no-warnings treebank.conllu", folder)


if __name__ == "__main__":
    main()

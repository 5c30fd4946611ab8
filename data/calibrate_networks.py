"""Fit the default calibration of confidence, on treebanks that the networks have never seen.

    python data/calibrate_networks.py FOLDER

FOLDER is as for build_networks.py. Parsers are trained on each held-out treebank, with no labels
and with a few. One calibration is then fitted to all the languages' predictions.
"""

import argparse
import json
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from source_treebanks import HELD_OUT, treebank_files
from torch import Tensor
from tqdm import tqdm

import pyro_flowsyntax as fs
from pyro_flowsyntax.training.calibration import Calibration
from pyro_flowsyntax.transfer.fitted_network import CALIBRATION
from pyro_flowsyntax.vectors.contextual import XLM_R
from pyro_flowsyntax.vectors.transformer import remembering

SAMPLE_WORDS = 6000
LABELLED_SENTENCES = 10, 60
# For each answer, its column and the key of its confidence in MISC.
ANSWERS = {"tags": ("upos", "Confidence"), "heads": ("heads", "HeadConfidence")}


def parsers(gold: list[fs.Sentence]) -> Iterator[tuple[int, fs.Parser, list[fs.Sentence]]]:
    """Yield parsers of every kind, each with its number of labelled sentences and its treebank.

    The default parser gets the whole treebank, since its accuracy depends most on the amount of
    text. The others are slow to train, and get a sample.
    """
    yield 0, _unlabelled_parser(gold, None), gold
    sample = gold[:: max(round(sum(map(len, gold)) / SAMPLE_WORDS), 1)]
    text = [fs.Sentence(sentence) for sentence in sample]
    for pretrained in None, XLM_R.name:
        parser = _unlabelled_parser(sample, pretrained)
        if pretrained is not None:
            if parser.teacher.kind != "distilled":
                return  # The encoder does not know this language.
            yield 0, parser, sample
            parser = fs.train_parser(text, tagger=parser.tagger, contextual=True, progress=False)
            yield 0, parser, sample
        for count in LABELLED_SENTENCES:
            labelled = [sample[i * len(sample) // count] for i in range(count)]
            refined = fs.train_parser(text, init=parser, labelled=labelled, progress=False)
            yield count, refined, sample


def _unlabelled_parser(gold: list[fs.Sentence], pretrained: str | None) -> fs.Parser:
    text = [fs.Sentence(sentence) for sentence in gold]
    tagger = fs.train_tagger(text, pretrained=pretrained, restarts=1, progress=False)
    return fs.train_parser(text, tagger=tagger, progress=False)


def predictions(parser: fs.Parser, gold: list[fs.Sentence]) -> dict[str, Tensor]:
    """Return for each answer [words, 2]: its raw confidence, and whether it is right."""
    learned = {sentence.words for sentence in parser.labelled}
    gold = [sentence for sentence in gold if sentence.words not in learned]
    parser.tagger.taught.calibration = {}
    parsed = replace(parser, calibration={}).parse(map(list, gold), confidence=True)
    result = {}
    for answer, (column, key) in ANSWERS.items():
        rows = []
        for truth, guess in zip(gold, parsed, strict=True):
            columns = guess.misc_values(key), getattr(truth, column), getattr(guess, column)
            for confidence, right_answer, given_answer in zip(*columns, strict=True):
                if confidence is not None:
                    rows.append((float(confidence), right_answer == given_answer))
        result[answer] = torch.tensor(rows)
    return result


def fit(rows: Tensor) -> list[float]:
    """Return the slope and the shift, given some `predictions`."""
    confidence, is_right = rows.T
    return [round(value, 3) for value in Calibration.fit(confidence, is_right)]


def calibration_table(folder: Path) -> dict[str, list[dict]]:
    """Return, for each kind of network, a calibration for several numbers of labelled words."""
    runs = defaultdict(list)
    for name in tqdm(HELD_OUT, "treebanks"):
        gold = fs.read_corpus(treebank_files(folder)[name])
        with remembering():
            for count, parser, sentences in parsers(gold):
                words = parser.teacher.labelled_words["tags"]
                runs[parser.teacher.kind, count].append((words, predictions(parser, sentences)))

    table = defaultdict(list)
    for (kind, _), results in sorted(runs.items()):
        point = {"labelled_words": round(np.mean([words for words, _ in results]))}
        for answer in ANSWERS:
            point[answer] = fit(torch.cat([predicted[answer] for _, predicted in results]))
        table[kind].append(point)
    table["distilled"] += table["statistics"][1:]  # With labels, the two are trained alike.
    return table


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="the folder with ud-other/ and ud-more/")
    warnings.filterwarnings("ignore", "the encoder .* does not know")
    table = calibration_table(parser.parse_args().folder)
    CALIBRATION.write_text(json.dumps(table, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()

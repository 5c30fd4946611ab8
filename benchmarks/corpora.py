"""The corpora of the benchmarks, and their cached vectors."""

import os
from functools import cache
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors

import pyro_flowsyntax as fs
from pyro_flowsyntax.files import atomic_write
from pyro_flowsyntax.text.vectors import training
from pyro_flowsyntax.text.vectors.text import Text
from pyro_flowsyntax.text.vectors.training import DEFAULT_RECIPE, Recipe, combine, gensim_block

CACHE = Path(__file__).parent / "cache"
WSJ, EXTRA = "wsj-sample.conll", "english-4m.txt.gz"
TRAIN, DEV, HINDI = "en_ewt-ud-train.conllu", "en_ewt-ud-dev.conllu", "hi_pud-ud-test.conllu"
# The files of each setting: the training corpus, and the extra text.
SETTINGS = {
    "wsj": ([WSJ], [EXTRA]),
    "ewt": ([TRAIN, DEV], []),
    "ewt-train": ([TRAIN], []),
    "hindi": ([HINDI], []),
}
# Every recipe counts the same neighbours.
training.context_block = cache(training.context_block)


@cache
def read(name: str) -> list[fs.Sentence]:
    folder = os.environ.get("FLOWSYNTAX_TEST_DATA")
    if not folder:
        raise SystemExit("set FLOWSYNTAX_TEST_DATA to the folder of corpora; see data/README.md")
    return fs.read_corpus(Path(folder) / name)


def sentences(setting: str) -> tuple[list[fs.Sentence], list[fs.Sentence]]:
    corpus, text = ([s for name in names for s in read(name)] for names in SETTINGS[setting])
    return corpus, text


@cache
def _text(setting: str) -> Text:
    corpus, text = sentences(setting)
    return Text.index(corpus + text)


def _cached(name: str, compute) -> np.ndarray:
    path = CACHE / f"{name}.npy"
    if not path.exists():
        array = compute()
        CACHE.mkdir(exist_ok=True)
        with atomic_write(path) as file:
            np.save(file, array)
    return np.load(path)


def vectors(setting: str, kind: str, seed: int, recipe: Recipe = DEFAULT_RECIPE) -> KeyedVectors:
    """What `train_vectors` gives, with gensim's slow part done once for all rows."""
    text, block = _text(setting), "skipgram" if kind == "skipgram" else "fasttext"
    array = _cached(f"{setting}-{block}-{seed}", lambda: gensim_block(text, block, 100, seed))
    if kind == "combined":
        fasttext = array
        if recipe == DEFAULT_RECIPE:
            array = _cached(
                f"{setting}-combined-{seed}", lambda: combine(text, fasttext, seed=seed)
            )
        else:
            array = combine(text, fasttext, recipe, seed=seed)
    table = KeyedVectors(100)
    table.add_vectors(text.words, array)
    return table

"""Compares the README's training loop with `train_tagger`, and leaves out its pieces in turn.

python benchmarks/own_loop.py de id    # languages of the suite
"""

import argparse
from collections import defaultdict
from statistics import mean, stdev

import corpora
import pyro
from pyro.infer import SVI, Trace_ELBO

import pyro_flowsyntax as fs

SEEDS = 1, 2, 3
STATES, DIMENSIONS = 45, 100


def loop(data, seed: int, *, initialise: bool = True, noise: float = 0.7) -> fs.Tagger:
    """Train a tagger as the README does."""
    pyro.set_rng_seed(seed)
    flow = fs.nice(DIMENSIONS, layers=4)
    emission = fs.FlowEmission(fs.GaussianEmission(STATES, DIMENSIONS), flow)
    model = fs.TagModel(fs.MarkovPrior(STATES), emission)
    if initialise:
        fs.initialise(model, data)
    svi = SVI(model, lambda *args: None, pyro.optim.Adam({"lr": 0.005}), Trace_ELBO())
    for _ in range(6):
        for batch in data.batches(128, noise=noise):
            svi.step(*batch, len(data))
    if initialise:
        fs.initialise(model, data)
    return fs.Tagger.from_model(model, data)


def taggers(language: str, seed: int) -> dict[str, fs.Tagger]:
    """Return a tagger for each row of the table. They share their word vectors."""
    corpus, vectors = corpora.training_corpus(language), corpora.vectors(language, seed)
    data = fs.encode(corpus, vectors)
    classes_only = fs.stages.TAGGER[:-2]  # The last two stages add UPOS, and change no class.
    return {
        "train_tagger": fs.train_tagger(
            corpus, vectors=vectors, seed=seed, stages=classes_only, progress=False
        ),
        "the loop": loop(data, seed),
        "without noise": loop(data, seed, noise=0),
        "without initialise": loop(data, seed, initialise=False),
        "without either": loop(data, seed, initialise=False, noise=0),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="+", choices=corpora.SUITE)
    for language in parser.parse_args().languages:
        corpus, scores = corpora.training_corpus(language), defaultdict(list)
        for seed in SEEDS:
            for name, tagger in taggers(language, seed).items():
                scores[name].append(fs.evaluate_tags(corpus, tagger.tag(corpus), column="upos"))
        for name, runs in scores.items():
            columns = ([run[score] for run in runs] for score in ("many_to_one", "v_measure"))
            figures = " / ".join(f"{mean(values):.1f} ±{stdev(values):.1f}" for values in columns)
            print(language, name, figures, sep="\t", flush=True)


if __name__ == "__main__":
    main()

"""Build the weights of the two shipped networks from Universal Dependencies treebanks.

    python data/build_networks.py statistics FOLDER
    python data/build_networks.py contextual FOLDER

FOLDER holds ud-other/, ud-more/ and hi_pud-ud-test.conllu (see README.md). Nothing else in it is
read, so the networks never see English or a language of the test suite.

1. Each treebank is tagged by unsupervised taggers, as a user's text will be.
2. Many variants of it are drawn, most of them synthetic languages (see treebank_variants.py).
3. Each variant is described by its own statistics.
4. The statistics network learns to predict the gold tags, heads and relations from that.
5. The contextual network starts as a copy of it, and learns to read XLM-R's vectors too.

Afterwards, run calibrate_networks.py.
"""

import argparse
import gc
from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
import safetensors.torch
import torch
from network_training import Recipe, Trainee, train
from source_treebanks import HELD_OUT, taggings, treebank_files
from torch import Tensor
from tqdm import tqdm
from training_examples import Examples, joined_by_length, treebank_examples

from pyro_flowsyntax import Sentence, read_corpus
from pyro_flowsyntax.files import atomic_write, check_output
from pyro_flowsyntax.training.isolation import isolated
from pyro_flowsyntax.transfer.fitted_network import shipped_weights, weights_path
from pyro_flowsyntax.transfer.syntax_network import SyntaxNetwork, Weights
from pyro_flowsyntax.vectors.contextual import XLM_R, probe, token_vectors
from pyro_flowsyntax.vectors.familiarity import KNOWN_LANGUAGE, cloze_advantage
from pyro_flowsyntax.vectors.text import Text

WIDTH, PAIR_WIDTH = 96, 32
VECTOR_SIZE = 128  # to which the encoder's vectors are projected
STATISTICS_RECIPE = Recipe(steps=18_000, learning_rate=0.005)
CONTEXTUAL_RECIPE = Recipe(steps=4500, learning_rate=0.003)
STATISTICS_VARIANTS, CONTEXTUAL_VARIANTS = 28, 12  # of each treebank
ENCODED_WORDS = 6500  # of each treebank, at most


def source_treebanks(folder: Path) -> Iterator[list[Sentence]]:
    """Yield the sentences of each treebank that is not held out."""
    for name, files in tqdm(treebank_files(folder).items(), "treebanks"):
        if name not in HELD_OUT:
            yield list(read_corpus(files))


def build_statistics_network(folder: Path) -> Weights:
    rng = Random(0)
    groups: list[Examples] = []
    for sentences in source_treebanks(folder):
        groups += treebank_examples(taggings(sentences), STATISTICS_VARIANTS, rng)
    no_vectors = torch.zeros(1 + max(int(group.sources.max()) for group in groups), 0)
    trainee = Trainee(SyntaxNetwork(WIDTH, PAIR_WIDTH), STATISTICS_RECIPE, no_vectors)
    train(trainee, joined_by_length(groups))
    return trainee.network.state_dict()


def encoded_sample(sentences: list[Sentence]) -> tuple[Tensor, Tensor] | None:
    """Return the numbers [N] of some tokens, and the encoder's standardised vectors [N, any].

    Return None if the encoder does not know the language.
    """
    text, encoder = Text.index(sentences), XLM_R.load()
    if cloze_advantage(text, encoder) < KNOWN_LANGUAGE:
        return None
    sample = np.arange(0, len(sentences), 1 + len(text.ids) // ENCODED_WORDS)
    tokens, vectors = map(np.concatenate, zip(*token_vectors(text, encoder, sample), strict=True))
    return torch.tensor(tokens), torch.tensor((vectors - vectors.mean(0)) / vectors.std(0)).half()


def build_contextual_network(folder: Path) -> Weights:
    rng = Random(0)
    groups: list[Examples] = []
    fingerprint = torch.tensor(probe(XLM_R.load()))
    tables = [torch.zeros(1, len(fingerprint)).half()]  # Row 0 is for a word without a vector.
    for sentences in source_treebanks(folder):
        sample = encoded_sample(sentences)
        if sample is None:
            continue
        tokens, vectors = sample
        # The last entry is for `NO_SOURCE`, which is -1.
        row_of_token = torch.zeros(sum(map(len, sentences)) + 1, dtype=torch.long)
        row_of_token[tokens] = sum(map(len, tables)) + torch.arange(len(tokens))
        tables.append(vectors)
        sources = set(tokens.tolist())
        for group in treebank_examples(taggings(sentences), CONTEXTUAL_VARIANTS, rng, sources):
            groups.append(group._replace(sources=row_of_token[group.sources]))

    network = SyntaxNetwork(WIDTH, PAIR_WIDTH, VECTOR_SIZE)
    network.load_state_dict(shipped_weights("statistics") | {"read_vectors": network.read_vectors})
    trainee = Trainee(network, CONTEXTUAL_RECIPE, torch.cat(tables))
    train(trainee, joined_by_length(groups))
    return network.state_dict() | {"projection": trainee.projection.data, "probe": fingerprint}


def main() -> None:
    builders = {"statistics": build_statistics_network, "contextual": build_contextual_network}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("network", choices=builders)
    parser.add_argument("folder", type=Path, help="the folder with ud-other/ and ud-more/")
    parser.add_argument("-o", "--output", type=Path, help="the default is the package's own file")
    options = parser.parse_args()
    for name in "ud-other", "ud-more":
        if not (options.folder / name).is_dir():
            parser.error(f"{options.folder} has no folder {name}")
    output = options.output or weights_path(options.network)
    check_output(output)

    torch.set_flush_denormal(True)  # Denormal numbers slow the LSTM down.
    gc.disable()  # It would spend a third of the time on the trees' tuples, which have no cycles.
    with isolated(0):
        weights = builders[options.network](options.folder)
    with atomic_write(output) as file:
        file.write(safetensors.torch.save({name: w.half() for name, w in weights.items()}))
    print(f"{output}: {sum(weight.numel() for weight in weights.values()):,} weights")


if __name__ == "__main__":
    main()

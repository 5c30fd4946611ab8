"""Times XLM-R's lower layers and a contextual parser beside plain transformers, on idle cores.

    FLOWSYNTAX_TEST_DATA=FOLDER python benchmarks/encoder.py [--cores N] [--language de]

It trains a parser on the language's dev file, and reads the start of its test file. Every reader
starts from words. Loading is not timed. The ratios are to transformers in float32, with sentences
in the corpus's order ("plain") or sorted by length. The cosine is that of bfloat16 to float32.
"""

import argparse
import os
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import corpora
import numpy as np
import torch
import transformers
from scoring import score_parses, words_only
from speed import print_headings, print_row
from threadpoolctl import threadpool_limits

import pyro_flowsyntax as fs
from pyro_flowsyntax.vectors import architectures, contextual, hardware
from pyro_flowsyntax.vectors.text import Text
from pyro_flowsyntax.vectors.transformer import Transformer

PEER_BATCH_SENTENCES = 32

Sentences = list[list[str]]
# It returns [words, 2 × width] the words' vectors, or else the parsed sentences.
Reader = Callable[[Sentences], Any]


class PlainTransformers:
    """The same layers as our encoder runs, used as the manual of transformers shows."""

    def __init__(self, folder: Path, dtype: torch.dtype) -> None:
        config = transformers.AutoConfig.from_pretrained(folder)
        architectures.keep_lower_layers(config)
        self.lower_layer = architectures.lower_layer(config.num_hidden_layers)
        self.tokeniser = transformers.AutoTokenizer.from_pretrained(folder)
        self.model = transformers.AutoModel.from_pretrained(
            folder, config=config, dtype=dtype, add_pooling_layer=False
        )

    def read(self, sentences: Sentences, sort: bool) -> np.ndarray:
        """Return the words' vectors. `sort` puts sentences with equally many pieces together."""
        order = list(range(len(sentences)))
        if sort:
            ids = self.tokeniser(sentences, is_split_into_words=True)["input_ids"]
            order.sort(key=lambda number: len(ids[number]))
        vectors = {}
        for start in range(0, len(order), PEER_BATCH_SENTENCES):
            numbers = order[start : start + PEER_BATCH_SENTENCES]
            batch = self.read_batch([sentences[number] for number in numbers])
            vectors.update(zip(numbers, batch, strict=True))
        return torch.cat([vectors[number] for number in sorted(vectors)]).numpy()

    @torch.inference_mode()
    def read_batch(self, sentences: Sentences) -> list[torch.Tensor]:
        """Return [words, 2 × width] for each sentence: the mean over each word's pieces."""
        inputs = self.tokeniser(
            sentences, is_split_into_words=True, padding=True, return_tensors="pt"
        )
        layers = self.model(**inputs, output_hidden_states=True).hidden_states
        states = torch.cat([layers[self.lower_layer], layers[-1]], -1).float()
        vectors = []
        for row, words in enumerate(sentences):
            spans = [slice(*inputs.word_to_tokens(row, word)) for word in range(len(words))]
            vectors.append(torch.stack([states[row, span].mean(0) for span in spans]))
        return vectors


def encode(encoder: Transformer, sentences: Sentences) -> np.ndarray:
    """Return the words' vectors by our encoder."""
    text = Text.index(sentences)
    vectors = np.zeros((len(text.ids), 2 * encoder.width), np.float32)
    for positions, batch in contextual.token_vectors(text, encoder, np.arange(len(sentences))):
        vectors[positions] = batch
    return vectors


def parse(parser: fs.Parser, encoder: Transformer, sentences: Sentences) -> list[fs.Sentence]:
    """Return the sentences as the parser analyses them with this copy of its encoder."""
    with mock.patch.object(contextual.EncoderName, "load", return_value=encoder):
        return list(parser.parse(sentences))


def our_encoders() -> dict[str, Transformer]:
    """Return XLM-R in float32, and in bfloat16 if it would use that on this processor."""
    usual = contextual.XLM_R.load()
    if usual.model.dtype == torch.float32:
        return {"float32": usual}
    with mock.patch.object(hardware, "has_bfloat16", return_value=False):
        return {"float32": Transformer(usual.folder, progress=False), "bfloat16": usual}


def race(
    readers: dict[str, Reader], sentences: Sentences, rounds: int
) -> tuple[dict[str, float], dict[str, Any]]:
    """Return each reader's median seconds, and its result.

    They take turns, so that a change in the machine's load affects them all.
    """
    for read in readers.values():
        read(sentences[:3])  # This loads weights and kernels.
    times, results = defaultdict(list), {}
    for _ in range(rounds):
        for name, read in readers.items():
            began = time.perf_counter()
            results[name] = read(sentences)
            times[name].append(time.perf_counter() - began)
    return {name: float(np.median(times[name])) for name in readers}, results


def mean_cosine(vectors: np.ndarray, reference: np.ndarray) -> float:
    """Return the mean cosine between the rows, standardised as the network reads them."""
    mean, deviation = reference.mean(0), reference.std(0)
    standardised = [torch.from_numpy((rows - mean) / deviation) for rows in (vectors, reference)]
    return float(torch.cosine_similarity(*standardised).mean())


def print_table(parser: fs.Parser, gold: list[fs.Sentence], rounds: int) -> None:
    """Print how fast each reader reads these sentences, and how well."""
    encoders = our_encoders()
    readers: dict[str, Reader] = {}
    for precision, encoder in encoders.items():
        peer = PlainTransformers(encoder.folder, encoder.model.dtype)
        if precision == "float32":
            readers["transformers, float32"] = partial(peer.read, sort=False)
        readers[f"transformers, sorted, {precision}"] = partial(peer.read, sort=True)
        readers[f"our encoder, {precision}"] = partial(encode, encoder)
        readers[f"`parser.parse`, {precision}"] = partial(parse, parser, encoder)

    seconds, results = race(readers, words_only(gold), rounds)
    words = sum(map(len, gold))
    print_headings(
        "reader", "words a second", "against plain", "against sorted", "cosine", "UPOS / UAS / LAS"
    )
    for name, result in results.items():
        cosine, accuracy = "", ""
        if "parse" in name:
            scores = score_parses(gold, result)
            accuracy = "{upos:.1f} / {trees:.1f} / {labelled:.1f}".format(**scores)
        elif "bfloat16" in name:
            # Each is held to its own float32, since only ours puts no space before punctuation.
            in_float32 = results[name.replace("bfloat16", "float32")]
            cosine = f"{mean_cosine(result, in_float32):.4f}"
        print_row(
            name,
            f"{words / seconds[name]:,.0f}",
            f"{seconds['transformers, float32'] / seconds[name]:.1f}×",
            f"{seconds['transformers, sorted, float32'] / seconds[name]:.1f}×",
            cosine,
            accuracy,
        )


def first_sentences(corpus: list[fs.Sentence], words: int) -> list[fs.Sentence]:
    """Return the fewest sentences from the start that have this many words."""
    ends = np.cumsum([len(sentence) for sentence in corpus])
    return corpus[: np.searchsorted(ends, words) + 1]


def main() -> None:
    flags = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    flags.add_argument("--cores", type=int, default=1, help="threads for every reader (1)")
    flags.add_argument("--language", choices=corpora.SUITE, default="de", help="(de)")
    flags.add_argument("--words", type=int, default=3000, help="how many to read (3000)")
    flags.add_argument("--rounds", type=int, default=3, help="timings of each reader (3)")
    flags.add_argument("--model", help="a contextual parser to use, in place of training one")
    arguments = flags.parse_args()

    transformers.logging.set_verbosity_error()  # It would list the layers that are left out.
    transformers.logging.disable_progress_bar()
    os.environ["RAYON_NUM_THREADS"] = str(arguments.cores)  # the tokeniser's
    torch.set_num_threads(arguments.cores)
    with threadpool_limits(arguments.cores):
        if arguments.model:
            parser = fs.load(arguments.model)
        else:
            corpus = corpora.ud_file(arguments.language, "dev")
            parser = fs.train_parser(corpus, contextual=True, progress=False)
        if parser.info()["encoder"] is None:
            raise SystemExit("this parser reads no encoder")
        gold = first_sentences(corpora.ud_file(arguments.language, "test"), arguments.words)
        print(f"{sum(map(len, gold)):,} words, {len(gold)} sentences, cores: {arguments.cores}")
        print_table(parser, gold, arguments.rounds)


if __name__ == "__main__":
    main()

"""The wall time and peak memory of whole commands, beside UDPipe's, on idle cores (Linux).

    FLOWSYNTAX_TEST_DATA=FOLDER python benchmarks/commands.py [TABLE]...

The tables are peers, best, demo, cluster and scale. By default it prints them all.

A child's peak memory starts at its parent's, so this process imports nothing large. It leaves any
work that needs more to a child, by running this file again with the name of a helper.
"""

import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import caching
import corpora
from costs import Cost, flowsyntax, in_turns, on_one_core, python

import pyro_flowsyntax as fs

THIS_FILE = Path(__file__).resolve()
UDPIPE_COMMAND = THIS_FILE.parent / "udpipe.py"
SYNTHETIC = THIS_FILE.parent.parent / "data/synthetic.conllu"
WSJ = corpora.data_folder() / corpora.WSJ
ENGLISH_TEXT = corpora.data_folder() / corpora.ENGLISH_TEXT
UDPIPE_MODEL = "wsj.udpipe"  # in the cache

STARTS = "transfer", "roles"
MILLIONS_OF_WORDS = (3, 30)
SECONDS_TO_START_CLUSTER = 10


def print_headings() -> None:
    print("\n| command | ours | beside | its time over ours |")
    print("| --- | --- | --- | --- |")


def print_row(work: str, ours: Cost, peer_name: str = "", peer: Cost | None = None) -> None:
    if peer is None:
        print(f"| {work} | {ours} | | |", flush=True)
    else:
        ratio = peer.seconds / ours.seconds
        print(f"| {work} | {ours} | {peer_name}: {peer} | {ratio:.2f}× |", flush=True)


@cache
def train_models() -> list[tuple[str, Cost]]:
    """Write the inputs and the models that the tables use, and return the costs of training."""
    python(THIS_FILE, prepare_inputs.__name__)
    # These compile the kernels, which is not part of any command's time.
    for start in STARTS:
        toy = "--dimensions", 8, "--states", 8, "--start", start, "-o", "toy.fsx"
        flowsyntax("train", "parser", SYNTHETIC, *toy)
        for options in [], ["--viterbi"], ["--best", 2]:
            flowsyntax("parse", "toy.fsx", SYNTHETIC, *options)

    cost = flowsyntax("train", "tagger", WSJ, "--text", ENGLISH_TEXT, "-o", "tagger.fsx")
    costs = [("`train tagger`, with the 3.9M words of text", cost)]
    for start in STARTS:
        options = "--tagger", "tagger.fsx", "--start", start, "-o", f"{start}.fsx"
        costs.append(
            (f"`train parser --start {start}`", flowsyntax("train", "parser", WSJ, *options))
        )
    return costs


def peers() -> None:
    """Print the cost of each command on the WSJ sample, with UDPipe's beside that of parsing."""
    costs_of_training = train_models()
    print_headings()
    for work, cost in costs_of_training:
        print_row(work, cost)
    time_tagging()
    time_parsing()


def time_tagging() -> None:
    imports = partial(python, "-c", "import torch, pyro")
    tag, peer = in_turns([partial(flowsyntax, "tag", "tagger.fsx", "one.txt"), imports], rounds=9)
    print_row("`tag`, one sentence", tag, "`import torch, pyro`", peer)
    cost = flowsyntax("tag", "tagger.fsx", "words.conllu", "-o", "tagged.conllu", repeats=3)
    print_row("`tag`", cost)
    print_row("`evaluate tags`", flowsyntax("evaluate", "tags", WSJ, "tagged.conllu", repeats=3))


def time_parsing() -> None:
    files = "words.conllu", "-o", "parsed.conllu"
    parse = partial(flowsyntax, "parse", "transfer.fsx", *files)
    commands = {
        "`parse`": parse,
        "`parse`, on one core": on_one_core()(parse),
        "`parse --viterbi`": partial(parse, "--viterbi"),
        "`parse`, after `--start roles`": partial(flowsyntax, "parse", "roles.fsx", *files),
    }
    udpipe = partial(python, UDPIPE_COMMAND, caching.path(UDPIPE_MODEL), "words.conllu", os.devnull)
    peer, *costs = in_turns([udpipe, *commands.values()], rounds=5)
    for work, cost in zip(commands, costs, strict=True):
        print_row(work, cost, "UDPipe on one core", peer)
    print_row("`evaluate trees`", flowsyntax("evaluate", "trees", WSJ, "parsed.conllu", repeats=3))


def best() -> None:
    """Print the cost of the most analyses, and of the longest sentence."""
    train_models()
    print_headings()
    cost = flowsyntax("tag", "tagger.fsx", "twenty.conllu", "--best", 1000)
    print_row("`tag --best 1000`, 20 sentences", cost)
    for start in STARTS:
        parse = partial(flowsyntax, "parse", f"{start}.fsx")
        print_row(f"{start}: `--best 1000`, 20 sentences", parse("twenty.conllu", "--best", 1000))
        print_row(f"{start}: 400 words", parse("400.txt"))
        for k in 5, 1000:
            print_row(f"{start}: `--best {k}`, 400 words", parse("400.txt", "--best", k))


def demo() -> None:
    """Print the cost of the demo when no kernel has been compiled, and when all have been."""
    print_headings()
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        print_row("`demo`, the first time", flowsyntax("demo"))
        print_row("`demo`, again", flowsyntax("demo"))


def cluster() -> None:
    """Print the cost to the client of parsing more and more text, on one worker and on two."""
    train_models()
    print_headings()
    for workers in 1, 2:
        with dask_cluster(workers) as address:
            parse = partial(flowsyntax, "parse", "transfer.fsx", "--scheduler", address)
            parse(*["words.conllu"] * 3)  # The workers import the package.
            for copies in 1, 5, 10:
                cost = parse(*["words.conllu"] * copies)
                print_row(f"`parse --scheduler`, {workers} workers, {copies} × the sample", cost)


@contextmanager
def dask_cluster(workers: int) -> Iterator[str]:
    """Run a scheduler and workers of one thread each on this machine, and give its address."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as processes:
        address_file = Path(folder, "scheduler.json")
        shared = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", str(address_file)]
        worker = ["worker", "--nthreads", "1", "--no-nanny"]
        for arguments in ["scheduler", "--port", "0"], *[worker] * workers:
            command = [sys.executable, "-m", "dask", *arguments, *shared]
            process = processes.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            processes.callback(process.terminate)
        time.sleep(SECONDS_TO_START_CLUSTER)
        yield json.loads(address_file.read_text())["address"]


def scale() -> None:
    """Print the cost of many states, and of many words."""
    print_headings()
    cost = flowsyntax("train", "tagger", WSJ, "--states", 300, "-o", "large.fsx")
    print_row("`train tagger --states 300`", cost)
    python(THIS_FILE, generate_text.__name__)
    for millions in MILLIONS_OF_WORDS:
        cost = flowsyntax(
            "train", "tagger", f"{millions}.txt", "--format", "text", "-o", "large.fsx"
        )
        print_row(f"`train tagger`, {millions} million words", cost)
    print_row("`tag`, 3 million words", flowsyntax("tag", "large.fsx", "3.txt", "--format", "text"))


def prepare_inputs() -> None:
    """Write the sample's bare words, a short and a long sentence, and UDPipe's model."""
    import udpipe

    corpus = fs.read_corpus(WSJ)
    fs.write_corpus([list(sentence) for sentence in corpus], "words.conllu")
    fs.write_corpus([list(sentence) for sentence in corpus[:20]], "twenty.conllu")
    Path("one.txt").write_text(" ".join(corpus[0]))
    words = [word for sentence in corpus for word in sentence if word.isalnum()]
    Path("400.txt").write_text(" ".join(words[:400]))
    if not caching.path(UDPIPE_MODEL).exists():
        # Only its speed matters, and more iterations would make it no quicker.
        caching.write(UDPIPE_MODEL, udpipe.train(corpus, "iterations=1", "iterations=1"))


def generate_text() -> None:
    """Write large corpora, sampled from a bigram model of the English text."""
    boundary = ""  # It stands before and after every sentence.
    next_words = defaultdict(list)
    with gzip.open(ENGLISH_TEXT, "rt", encoding="utf-8") as lines:
        for line in lines:
            for word, next_word in pairwise([boundary, *line.split(), boundary]):
                next_words[word].append(next_word)

    generator = random.Random(0)
    for millions in MILLIONS_OF_WORDS:
        with Path(f"{millions}.txt").open("w", encoding="utf-8") as file:
            word_count = 0
            while word_count < millions * 10**6:
                sentence = []
                word = generator.choice(next_words[boundary])
                while word != boundary:
                    sentence.append(word)
                    word = generator.choice(next_words[word])
                print(*sentence, file=file)
                word_count += len(sentence)


TABLES = {table.__name__: table for table in (peers, best, demo, cluster, scale)}
HELPERS = {helper.__name__: helper for helper in (prepare_inputs, generate_text)}


def main(names: list[str]) -> None:
    if names and names[0] in HELPERS:
        HELPERS[names[0]]()
        return
    if not set(names) <= set(TABLES):
        raise SystemExit(f"the tables are {', '.join(TABLES)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    os.environ["FLOWSYNTAX_TEST_DATA"] = str(corpora.data_folder())  # absolute, for the helpers
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in names or TABLES:
            TABLES[name]()


if __name__ == "__main__":
    main(sys.argv[1:])

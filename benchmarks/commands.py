"""The wall time and peak memory of whole commands, beside their peers, on idle cores (Linux).

FLOWSYNTAX_TEST_DATA=FOLDER python benchmarks/commands.py [peers] [scale]
"""

import gzip
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import yardstick

HERE = Path(__file__).resolve().parent
DATA = Path(os.environ["FLOWSYNTAX_TEST_DATA"]).resolve()
WSJ, TEXT = DATA / "wsj-sample.conll", DATA / "english-4m.txt.gz"
UDPIPE = HERE / "cache/wsj.udpipe"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.


class Cost(NamedTuple):
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def python(*arguments: object, repeats: int = 1, old: bool = False) -> Cost:
    """The median. A child's peak starts at its parent's, so this process imports nothing large."""
    costs, command = [], [sys.executable, *map(str, arguments)]
    for _ in range(repeats):
        began, environment = time.perf_counter(), yardstick.environment() if old else None
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise SystemExit(f"failed: {command}")
        costs.append(Cost(time.perf_counter() - began, usage.ru_maxrss / 2**20))
    return statistics.median_low(costs)


def flowsyntax(*arguments: object, **how: int) -> Cost:
    return python("-m", "pyro_flowsyntax", *arguments, **how)


def row(work: str, ours: Cost, peer: str = "", theirs: Cost | None = None) -> None:
    beside = f"{peer}: {theirs} | {theirs.seconds / ours.seconds:.1f}×" if theirs else " | "
    print(f"| {work} | {ours} | {beside} |", flush=True)


def against_old(work: str, *arguments: object, repeats: int = 9) -> None:
    """The two take turns. The model "t" is each version's own."""
    old = ["old-t" if argument == "t" else argument for argument in arguments]
    turns = [(flowsyntax(*arguments), flowsyntax(*old, old=True)) for _ in range(repeats)]
    ours, theirs = map(statistics.median_low, zip(*turns, strict=True))
    row(work, ours, yardstick.COMMIT, theirs)


def prepare() -> None:
    """The sample's bare words, a sentence of 400, and UDPipe's model, whose training is slow."""
    import labels
    import udpipe

    import pyro_flowsyntax as fs

    corpus = fs.read_corpus(WSJ)
    fs.write_corpus(map(list, corpus), "words.conllu")
    Path("one.txt").write_text(" ".join(corpus[0]))
    Path("400.txt").write_text(" ".join([w for s in corpus for w in s if w.isalnum()][:400]))
    if not UDPIPE.exists():  # More iterations would make it no quicker.
        UDPIPE.write_bytes(udpipe.train(labels.bare(corpus), "iterations=1", "iterations=1"))


def peers() -> None:
    python(__file__, "prepare")
    for old in False, True:  # Compile the kernels.
        small = "--dimensions", 8, "--states", 8, "-o", "old-p"
        flowsyntax("train", "parser", HERE.parent / "data/synthetic.conllu", *small, old=old)
        flowsyntax("parse", "old-p", HERE.parent / "data/synthetic.conllu", old=old)
    print("| command | ours | beside | ratio |\n| --- | --- | --- | --- |")
    train = "train", "tagger", WSJ, "--text", TEXT, "-o", "t"
    against_old("`train tagger`, with the 3.9M words of text", *train, repeats=1)
    against_old("`tag`, one sentence", "tag", "t", "one.txt")
    row("`tag`", flowsyntax("tag", "t", "words.conllu", "-o", "tagged.conllu", repeats=3))
    against_old("`evaluate tags`", "evaluate", "tags", WSJ, "tagged.conllu")

    theirs = python(HERE / "udpipe.py", UDPIPE, "words.conllu", os.devnull)
    flowsyntax("train", "parser", WSJ, "--tagger", "old-t", "-o", "old-p", old=True)
    old = flowsyntax("parse", "old-p", "words.conllu", old=True)
    row(f"`parse`, by {yardstick.COMMIT}", old, "UDPipe", theirs)
    for start in "transfer", "roles":
        train = "train", "parser", WSJ, "--tagger", "t", "--start", start, "-o", "p"
        row(f"`train parser --start {start}`", flowsyntax(*train))
        for options in ["--viterbi"], []:
            cost = flowsyntax("parse", "p", "words.conllu", *options, "-o", "p.conllu", repeats=3)
            row(f"`{' '.join(['parse', *options])}`, with that", cost, "UDPipe", theirs)
        added = subprocess.check_output([sys.executable, __file__, "long"])
        row("`parser.parse`, 400 words, over the process at rest", Cost(*json.loads(added)))
    against_old("`evaluate trees`", "evaluate", "trees", WSJ, "p.conllu")


def long() -> None:
    import psutil

    import pyro_flowsyntax as fs

    parser, words = fs.load("p"), Path("400.txt").read_text().split()
    parser.parse([words[:5]])
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    rest, began = psutil.Process().memory_info().rss, time.perf_counter()
    parser.parse([words])
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(json.dumps([time.perf_counter() - began, (1024 * int(peak) - rest) / 2**30]))


def generate() -> None:
    """Text from a chain of the English text's word pairs, so with at most its vocabulary."""
    following, rng = defaultdict(list), random.Random(0)
    with gzip.open(TEXT, "rt", encoding="utf-8") as lines:
        for words in map(str.split, lines):
            for first, second in zip(["", *words], [*words, ""], strict=True):
                following[first].append(second)
    for millions in 3, 30:
        with Path(f"{millions}.txt").open("w", encoding="utf-8") as file:
            left = millions * 10**6
            while left > 0:
                words = [""]
                while word := rng.choice(following[words[-1]]):
                    words.append(word)
                left -= len(words) - 1
                print(*words[1:], file=file)


def scale() -> None:
    print("| command | ours | | |\n| --- | --- | --- | --- |")
    row(
        "`train tagger --states 300`",
        flowsyntax("train", "tagger", WSJ, "--states", 300, "-o", "m"),
    )
    python(__file__, "generate")
    for millions in 3, 30:
        cost = flowsyntax("train", "tagger", f"{millions}.txt", "--format", "text", "-o", "m")
        row(f"`train tagger`, {millions} million words", cost)
    row("`tag`, 3 million words", flowsyntax("tag", "m", "3.txt", "--format", "text"))


if __name__ == "__main__":
    steps = {step.__name__: step for step in (prepare, long, generate)}
    if sys.argv[1:] and sys.argv[1] in steps:
        steps[sys.argv[1]]()
    else:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            for table in peers, scale:
                if table.__name__ in (sys.argv[1:] or [table.__name__]):
                    table()

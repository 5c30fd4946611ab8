"""The wall time and peak memory of whole commands, on idle cores (Linux).

FLOWSYNTAX_TEST_DATA=FOLDER python benchmarks/commands.py
"""

import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DATA = Path(os.environ["FLOWSYNTAX_TEST_DATA"]).resolve()
WSJ, TEXT = DATA / "wsj-sample.conll", DATA / "english-4m.txt.gz"


def measure(label: str, *arguments: object) -> None:
    began = time.perf_counter()
    command = [sys.executable, "-m", "pyro_flowsyntax", *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        raise SystemExit(f"{label} failed")
    print(
        f"| {label} | {time.perf_counter() - began:.1f} | {usage.ru_maxrss / 2**20:.2f} |",
        flush=True,
    )


def write_text(words: int) -> str:
    with gzip.open(TEXT, "rt", encoding="utf-8") as lines, Path(f"{words}.txt").open("w") as file:
        while words > 0:
            words -= len((line := next(lines)).split())
            file.write(line)
    return file.name


def main() -> None:
    print("| command | seconds | GB |\n| --- | --- | --- |")
    measure("`--help`", "--help")
    measure(
        "`train tagger`, WSJ sample and text", "train", "tagger", WSJ, "--text", TEXT, "-o", "t"
    )
    measure("`tag` the sample", "tag", "t", WSJ, "-o", "tagged.conllu")
    measure("`evaluate tags`", "evaluate", "tags", WSJ, "tagged.conllu")
    extra = "--text", TEXT, "--tagger", "t", "--heads", "function"
    measure("`train parser` from that tagger", "train", "parser", WSJ, *extra, "-o", "p")
    measure("`parse` the sample", "parse", "p", WSJ, "-o", "parsed.conllu")
    measure("`evaluate trees`", "evaluate", "trees", WSJ, "parsed.conllu")
    measure("`tag` ten times the sample", "tag", "t", *[WSJ] * 10, "-o", os.devnull)
    for words in 250_000, 1_000_000:
        measure(f"`train tagger`, {words:,} words", "train", "tagger", write_text(words), "-o", "m")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()

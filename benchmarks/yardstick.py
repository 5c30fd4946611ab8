"""The first release, as a fixed point to time against. As a command, it times that one's SVI:

PYTHONPATH=ITS_FOLDER python benchmarks/yardstick.py CORPUS VECTORS
"""

import os
import subprocess
import sys
import tarfile
import time
from io import BytesIO
from pathlib import Path

COMMIT = "f3dd084"
_HERE = Path(__file__).resolve().parent


def environment() -> dict[str, str]:
    """In which Python, started outside this repository, imports the old package."""
    folder = _HERE / "cache" / COMMIT
    if not folder.exists():
        packed = subprocess.check_output(["git", "archive", COMMIT], cwd=_HERE.parent)
        with tarfile.open(fileobj=BytesIO(packed)) as archive:
            archive.extractall(folder, filter="data")
    return os.environ | {"PYTHONPATH": str(folder)}


def _time_epochs(corpus_file: str, vectors: str) -> None:
    """One epoch for each line of input, so that the two versions can take turns."""
    from pyro_flowsyntax.encoding import encode

    import pyro_flowsyntax as fs
    from pyro_flowsyntax.training.isolation import isolated
    from pyro_flowsyntax.training.svi import Schedule, train_epochs

    corpus = fs.read_corpus(corpus_file)
    tagger = fs.train_tagger(corpus, vectors=vectors, epochs=0, restarts=1, progress=False)
    data = encode(corpus, tagger.lexicon)
    for _ in sys.stdin:
        began = time.perf_counter()
        with isolated(0):
            list(train_epochs(tagger.model, data, Schedule(1, 0.001)))
        print(time.perf_counter() - began, flush=True)


if __name__ == "__main__":
    _time_epochs(*sys.argv[1:])

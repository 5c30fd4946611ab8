import os
from pathlib import Path

import pytest
import torch
from helpers import TOY

import pyro_flowsyntax as fs


@pytest.fixture(scope="session")
def real_data():
    """The folder of treebanks, which the project may not redistribute."""
    folder = os.environ.get("FLOWSYNTAX_TEST_DATA")
    if not folder:
        pytest.skip("set FLOWSYNTAX_TEST_DATA to the folder of treebanks (see data/README.md)")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def toy():
    return fs.samples.synthetic(400)


@pytest.fixture(scope="session")
def toy_vectors(toy):
    return fs.train_vectors(toy, dimensions=12)


@pytest.fixture(scope="session")
def toy_tagger(toy, toy_vectors):
    return fs.train_tagger(toy, vectors=toy_vectors, **TOY)


@pytest.fixture(scope="session")
def toy_parser(toy, toy_tagger):
    return fs.train_parser(toy, tagger=toy_tagger, epochs=1, progress=False)

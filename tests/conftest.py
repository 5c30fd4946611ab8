import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import TOY

import pyro_flowsyntax as fs
from pyro_flowsyntax import cli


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
def untaught_tagger(toy_tagger):
    """The same classes without UPOS, as in a file from before taggers had a teacher."""
    return replace(toy_tagger, ud_tagger=None)


@pytest.fixture(scope="session")
def toy_parser(toy, toy_tagger):
    return fs.train_parser(toy, tagger=toy_tagger, epochs=1, progress=False)


@pytest.fixture
def no_shipped_networks(monkeypatch):
    """Makes any attempt to read the package's weights fail."""
    monkeypatch.delattr("pyro_flowsyntax.transfer.fitted_network.weights_path")


@pytest.fixture
def read(tmp_path):
    def read(content, name="corpus", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return fs.read_corpus(path, **options)

    return read


@pytest.fixture
def run(monkeypatch, capfd):
    """The command in this process: its status, output and messages."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["flowsyntax", *map(str, arguments)])
        monkeypatch.setattr(signal, "signal", lambda *_: None)
        monkeypatch.setattr("warnings.formatwarning", None)
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or 0, *capfd.readouterr()

    return run

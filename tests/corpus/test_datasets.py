import gzip
import hashlib
import http.server
import io
import re
import socket
import threading
import zipfile
from importlib.resources import files

import pytest

from pyro_flowsyntax.corpus import read_corpus
from pyro_flowsyntax.corpus.datasets import DATASETS, fetch
from pyro_flowsyntax.errors import InputError


@pytest.fixture
def server(monkeypatch):
    """A loopback server of `server.files`, which notes each request in `server.asked`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.files[self.path[1:]])

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked = {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def point_at(monkeypatch, name, port, contents):
    checksums = {
        f"http://127.0.0.1:{port}/{file}": hashlib.sha256(content).hexdigest()
        for file, content in contents.items()
    }
    monkeypatch.setitem(DATASETS, name, DATASETS[name]._replace(files=checksums))


def test_the_sample_is_downloaded_once_and_joined(server, monkeypatch, tmp_path):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("t/2.dp", "Go\tVB\t0\n")
        archive.writestr("t/1.dp", "Owls\tNNS\t2\nhunt\tVBP\t0\n\nYes\tUH\t0\n")
    server.files["t.zip"] = buffer.getvalue()
    point_at(monkeypatch, "wsj-sample", server.server_port, server.files)
    for _ in range(2):
        assert fetch("wsj-sample", tmp_path / "new") == [tmp_path / "new/wsj-sample.conll"]
    corpus = read_corpus(tmp_path / "new/wsj-sample.conll")
    assert [s.words for s in corpus] == [("Owls", "hunt"), ("Yes",), ("Go",)]
    assert server.asked == ["/t.zip"]


def test_a_wrong_checksum_leaves_no_file(server, monkeypatch, tmp_path):
    point_at(monkeypatch, "ud-english-ewt", server.server_port, {"a.conllu": b"right"})
    server.files["a.conllu"] = b"wrong"
    with pytest.raises(InputError, match="checksum"):
        fetch("ud-english-ewt", tmp_path)
    assert not list(tmp_path.iterdir())


def test_offline_says_what_to_fetch_and_accepts_it(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    contents = {"a.conllu": b"a", "b.conllu": b"b"}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        point_at(monkeypatch, "ud-english-ewt", closed.getsockname()[1], contents)
        with pytest.raises(InputError, match="fetch http.*a.conllu and http.*b.conllu") as error:
            fetch("ud-english-ewt", tmp_path)
        assert str(tmp_path) in str(error.value)
        for name, content in contents.items():
            (tmp_path / name).write_bytes(content)
        assert fetch("ud-english-ewt", tmp_path) == [tmp_path / name for name in contents]


def test_an_unknown_name_lists_the_known_ones(tmp_path):
    with pytest.raises(InputError, match="wsj-sample, ud-english-ewt"):
        fetch("wsj", tmp_path)


def test_the_real_archive_gives_the_real_sample(real_data, server, monkeypatch, tmp_path):
    name = "dependency_treebank.zip"
    (checksum,) = DATASETS["wsj-sample"].files.values()
    server.files[name] = (real_data / name).read_bytes()
    point_at(monkeypatch, "wsj-sample", server.server_port, server.files)
    assert list(DATASETS["wsj-sample"].files.values()) == [checksum]
    (path,) = fetch("wsj-sample", tmp_path)
    assert path.read_bytes() == (real_data / "wsj-sample.conll").read_bytes()


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("ud-suite", "ud/*.conllu*"),
        ("ud-other", "ud-other/*.conllu*"),
        ("ud-more", "ud-more/*.conllu*"),
        ("ud-hindi-pud", "hi_pud-*.conllu*"),
    ],
)
def test_the_treebanks_checksums_are_those_of_the_real_files(real_data, name, pattern):
    found = {}
    for path in real_data.glob(pattern):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            found[path.name.removesuffix(".gz")] = hashlib.sha256(file.read()).hexdigest()
    listed = DATASETS[name].files
    assert {url.rpartition("/")[2]: checksum for url, checksum in listed.items()} == found


def test_the_weights_notice_credits_each_source_treebank_under_its_licence():
    notice = files("pyro_flowsyntax").joinpath("transfer/NOTICE.txt").read_text("utf-8")
    credited = set()
    for heading, names in re.findall(r"^(.+):\n((?:  .+\n)+)", notice, re.MULTILINE):
        licence = heading.partition(" (")[0].removeprefix("In the ")
        credited |= {f"{name} ({licence})" for name in names.replace(",", " ").split()}
    sources = [DATASETS[name].licence for name in ("ud-other", "ud-more", "ud-hindi-pud")]
    assert credited == set(", ".join(sources).split(", "))
    assert len(credited) == 18 + 40 + 1

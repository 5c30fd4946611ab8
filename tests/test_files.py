import errno
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from gensim.models import KeyedVectors
from helpers import COMMAND, FIXTURES

from pyro_flowsyntax.errors import InputError
from pyro_flowsyntax.files import atomic_write, check_output, compressed_write
from pyro_flowsyntax.vectors.files import read_vectors, write_vectors

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, modes and devices")


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    with pytest.raises(failure), atomic_write(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_bytes() == b"old"
        raise failure
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@posix
def test_links_and_permissions_are_as_for_a_plain_write(tmp_path):
    old, link, new, plain = (tmp_path / name for name in ("old", "link", "new", "plain"))
    plain.touch()
    old.touch(0o600)
    link.symlink_to(old)
    for path in (link, new):
        with atomic_write(path) as file:
            file.write(b"new")
    assert link.is_symlink() and old.read_bytes() == b"new"
    assert old.stat().st_mode & 0o777 == 0o600
    assert new.stat().st_mode == plain.stat().st_mode


@posix
def test_a_pipe_is_written_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with atomic_write(pipe) as file:
        file.write(b"through")
    assert os.read(reader, 99) == b"through" and pipe.is_fifo()
    os.close(reader)


@posix
def test_a_redirected_descriptor_keeps_earlier_output(tmp_path):
    with (tmp_path / "log").open("wb", buffering=0) as log:
        log.write(b"one ")
        with atomic_write(f"/dev/fd/{log.fileno()}") as file:
            file.write(b"two")
    assert (tmp_path / "log").read_bytes() == b"one two"


def test_impossible_outputs_are_refused(tmp_path, monkeypatch):
    check_output(tmp_path / "fine")
    for path in (tmp_path, f"{tmp_path}/new/"):
        with pytest.raises(InputError, match="is a folder"):
            check_output(path)
    with pytest.raises(InputError, match="does not exist"):
        check_output(tmp_path / "absent" / "file")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    with pytest.raises(InputError, match="not writable"):
        check_output(tmp_path / "file")


@contextmanager
def files_limited_to(size):
    """Make the system refuse to grow any file of this process past `size` bytes."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "dont_write_bytecode", True)  # Python would leave it cut short.
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


@posix
@pytest.mark.parametrize("size", [1010, 300_000], ids=["in the last flush", "in a write"])
@pytest.mark.parametrize("name", ["out", "out.gz", "out.bz2", "out.xz", "out.zst"])
def test_a_file_that_is_too_large_is_named(tmp_path, name, size):
    content, path = np.random.default_rng(0).bytes(size), tmp_path / name
    with pytest.raises(OSError) as caught, files_limited_to(1000), compressed_write(path) as file:
        file.write(content)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(path))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_failure_after_the_last_write_names_the_file(tmp_path, monkeypatch, step):
    monkeypatch.setattr(os, step, Mock(side_effect=OSError(errno.EACCES, "Denied", "draft")))
    with pytest.raises(PermissionError) as caught, atomic_write(tmp_path / "out"):
        pass
    assert caught.value.filename == str(tmp_path / "out")


def test_an_error_of_the_work_that_fills_a_file_is_not_blamed_on_it(tmp_path):
    with pytest.raises(OSError) as caught, atomic_write(tmp_path / "out"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert caught.value.filename is None


@posix
@pytest.mark.parametrize("name", ["v.vec", "v.bin.xz"])
def test_a_temporary_file_of_vectors_is_named(tmp_path, name):
    vectors = KeyedVectors(1000)
    vectors.add_vectors(list("abcde"), np.ones((5, 1000)))
    write_vectors(vectors, path := tmp_path / name)
    for work in lambda: read_vectors(path, []), lambda: write_vectors(vectors, path):
        with pytest.raises(OSError) as caught, files_limited_to(1000):
            work()
        assert caught.value.errno == errno.EFBIG
        assert Path(caught.value.filename).parent.parent == Path(tempfile.gettempdir())


@posix
def test_the_command_names_the_folder_of_a_temporary_corpus(run, tmp_path, monkeypatch):
    monkeypatch.setattr("pyro_flowsyntax.corpus.stored._BLOCK", 100)
    (corpus := tmp_path / "corpus.txt").write_text("the owl hunts\n" * 2000)
    with files_limited_to(10_000):
        status, _, errors = run("vectors", corpus, "-o", tmp_path / "out", "--quiet")
    assert status == 1 and f"too large; temporary files go to {tempfile.gettempdir()}" in errors


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("command", [["--version"], ["tag", FIXTURES / "v1-tagger.fsx", "-"]])
def test_a_full_standard_output_is_named_once(monkeypatch, command):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run(
            [*COMMAND, *command], input=b"the owl\n", stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 1
    assert done.stderr.endswith(b"error: standard output: No space left on device\n")


@posix
def test_a_closed_pipe_ends_the_command_in_silence(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "tag", FIXTURES / "v1-tagger.fsx", "-", "--quiet"]
    done = subprocess.run(command, input=b"the owl\n", stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")

import os

import pytest

from pyro_flowsyntax.errors import InputError
from pyro_flowsyntax.files import atomic_write, check_output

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

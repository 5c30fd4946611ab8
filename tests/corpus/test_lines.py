"""Opening files whose compression xopen does not recognise by itself."""

import io
import struct
import sys

import numpy as np
import pytest
from xopen import xopen

from pyro_flowsyntax.corpus.lines import read_lines
from pyro_flowsyntax.errors import InputError
from pyro_flowsyntax.vectors.files import read_vectors


def as_pzstd_writes(*parts, magic=0x184D2A50):
    """Each part as a Zstandard frame, after a skippable frame that holds its size."""
    packed = b""
    for part in parts:
        buffer = io.BytesIO()
        with xopen(buffer, "wb", threads=0, format="zst") as file:
            file.write(part)
        frame = buffer.getvalue()
        packed += struct.pack("<III", magic, 4, len(frame)) + frame
    return packed


@pytest.mark.parametrize("magic", [0x184D2A50, 0x184D2A5F])
def test_a_corpus_that_begins_with_a_skippable_frame(read, magic):
    packed = as_pzstd_writes(b"owls hunt\nmice ", b"hide\n", magic=magic)
    assert [sentence.words for sentence in read(packed)] == [("owls", "hunt"), ("mice", "hide")]
    with pytest.raises(InputError, match="damaged or cut short"):
        read(packed[:-3])


def test_standard_input_that_begins_with_a_skippable_frame(monkeypatch):
    packed = as_pzstd_writes(b"owls hunt\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    assert list(read_lines("-", "utf-8")) == [(1, "owls hunt")]


@pytest.mark.parametrize("row", [b"1 2\n", np.float32([1, 2]).tobytes()], ids=["text", "binary"])
def test_vectors_that_begin_with_a_skippable_frame(tmp_path, row):
    (path := tmp_path / "v.zst").write_bytes(as_pzstd_writes(b"1 2\nowl ", row))
    assert read_vectors(path, [])["owl"].tolist() == [1, 2]

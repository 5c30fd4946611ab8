import bz2
import gzip
import lzma
import pickle

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model

from pyro_flowsyntax.errors import InputError
from pyro_flowsyntax.vectors import files
from pyro_flowsyntax.vectors.files import read_vectors, write_vectors
from pyro_flowsyntax.vectors.folding import folded_forms


@pytest.fixture
def read(tmp_path):
    def read(content, words=(), **options):
        (tmp_path / "v").write_bytes(content if isinstance(content, bytes) else content.encode())
        vectors = read_vectors(tmp_path / "v", words, **options)
        return {key: vectors[key].tolist() for key in vectors.index_to_key}

    return read


@pytest.fixture
def vectors():
    keys = ["the", "New York", "10\u00a0000", "उल्लू", "#", "3"]
    rng = np.random.default_rng(0)
    table = KeyedVectors(7)
    table.add_vectors(keys, rng.normal(size=(6, 7)) * 10.0 ** rng.integers(-30, 30, (6, 7)))
    return table


@pytest.mark.parametrize("name", ["v.vec", "v.bin", "v.txt.gz", "v.bin.gz"])
def test_round_trip_is_exact_and_gensim_can_read_it(vectors, tmp_path, name):
    write_vectors(vectors, tmp_path / name)
    again = read_vectors(tmp_path / name, vectors.index_to_key)
    assert again.index_to_key == vectors.index_to_key
    assert again.vectors.dtype == np.float32
    np.testing.assert_array_equal(again.vectors, vectors.vectors)
    theirs = KeyedVectors.load_word2vec_format(str(tmp_path / name), binary=".bin" in name)
    np.testing.assert_array_equal(theirs.vectors, vectors.vectors)


def test_keys_are_written_in_their_order_and_once(tmp_path):
    table = KeyedVectors(2)
    table.add_vectors(["a b", "c", "a\u00a0b"], np.arange(6).reshape(3, 2))
    table.expandos["count"] = np.array([1, 2, 3])
    write_vectors(table, tmp_path / "v")
    assert (tmp_path / "v").read_text("utf-8") == "2 2\na\u00a0b 0.0 1.0\nc 2.0 3.0\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("kind", ["v.vec", "v.bin"])
def test_compression_is_told_by_content(vectors, tmp_path, pack, kind):
    write_vectors(vectors, tmp_path / kind)
    for name in "packed", "packed.gz", "packed.xz":
        (tmp_path / name).write_bytes(pack((tmp_path / kind).read_bytes()))
        np.testing.assert_array_equal(read_vectors(tmp_path / name, []).vectors, vectors.vectors)


@pytest.mark.parametrize(
    "text",
    [
        "2 2\né 1 2\nb 3 4\n",
        "é 1 2\nb 3 4",
        "\ufeff2 2\r\né 1.0 2e0 \r\n\r\nb 3 4 \r\n",
        "e\u0301\t1\t2\nb\t3 4\n",
        "4 2\né 1 2\nb 3 4\né 5 6\n 7 8\n",
    ],
)
def test_text_as_it_is_published(read, text):
    assert read(text) == {"é": [1, 2], "b": [3, 4]}


def test_keys_may_hold_spaces(read):
    assert list(read("a\u00a0b 1 2\n. . . 3 4\n\u00a0 5 6\n")) == ["a\u00a0b", ". . .", "\u00a0"]


def test_keeps_what_the_corpus_needs_and_the_first_others(read, monkeypatch):
    monkeypatch.setattr(files, "_OTHER_WORDS", 2)
    text = "".join(f"{key} 1 2\n" for key in ["cat", "a", "b", "c", "owl", "(", "d"])
    assert list(read(text, ["cat", "Owl", "-LRB-"])) == ["cat", "a", "b", "owl", "("]
    with pytest.raises(InputError, match=":8: .*NaN"):
        read(text + "e nan 2\n")


@pytest.mark.parametrize(
    "content, message",
    [
        ("a 1 2\nb 3\n", ":2: 'b' has 1 numbers"),
        ("a 1 2\nb 3 4 5\n", ":2: 'b' has 3 numbers"),
        ("2 3\na 1\né 1 2 3\n", ":2: 'a' has 1 numbers"),
        ("2 2\na 1 2\nb NaN 4\n", ":3: .*NaN"),
        ("a 1 2\nb 1e99 4\n", ":2: .*infinity"),
        ("a 1 2\nb 0,5 4\n", ":2: '0,5' is not a number"),
        ("a 1 2\nb 1.2.3 4\n", ":2: '1.2.3' is not a number"),
        ("3 2\na 1 2\n", ":1: promises 3 rows but 1"),
        ("1 2\na 1 2\nb 3 4\n", ":3: more rows"),
        ("a 1\nb 2\n", ":1: expected a word and two or more"),
        ("", "no vectors"),
        ("a 1 2\nя 3 4\nты 5 6\n".encode("cp1251"), "2 of 3 keys .* save the vectors as UTF-8"),
        ("a 1 2\n".encode("utf-16"), ":1: .*UTF-8"),
        (b"a 1 2\nb 3 \xff\n", ":2: .* is not a number"),
        (b"2 2\na " + np.float32([1, 2]).tobytes(), "as binary word2vec"),
        (b"1 2\na " + np.float32([1, np.nan]).tobytes(), "NaN"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_key_that_is_cut_inside_a_character_is_left_out(read, binary, position):
    rows = [(b"a", [1, 2]), ("é".encode(), [3, 4])]
    rows.insert(position, ("उल्लू".encode()[:-1], [5, 6]))
    content = b"3 2\n"
    for key, vector in rows:
        numbers = np.float32(vector).tobytes() if binary else b"%d %d" % tuple(vector)
        content += key + b" " + numbers + b"\n"
    with pytest.warns(UserWarning, match=r"1 of 3 keys are not UTF-8, such as b'\\xe0"):
        assert read(content) == {"a": [1, 2], "é": [3, 4]}


def test_a_key_of_fasttext_that_is_not_utf8_spoils_no_other(read, tmp_path):
    model = FastText([["owls", "hunt"]], vector_size=4, min_count=1, bucket=50, workers=1, seed=0)
    save_facebook_model(model, str(tmp_path / "v.bin"))
    content = (tmp_path / "v.bin").read_bytes().replace(b"hunt", b"hu\xe0\xa4")
    np.testing.assert_allclose(read(content)["owls"], model.wv["owls"], atol=1e-6)


@pytest.mark.parametrize("protocol", [0, 1, 2, 5])
def test_a_pickled_dictionary_needs_trust(read, protocol):
    content = pickle.dumps({"a": np.array([1.0, 2.0]), "b": [3, 4]}, protocol)
    with pytest.raises(InputError, match="trust_pickle=True"):
        read(content)
    assert read(content, trust_pickle=True) == {"a": [1, 2], "b": [3, 4]}


def test_gensim_files_need_trust(vectors, tmp_path):
    vectors.save(str(tmp_path / "v.kv"), sep_limit=1)
    with pytest.raises(InputError, match="trust_pickle=True"):
        read_vectors(tmp_path / "v.kv", [])
    again = read_vectors(tmp_path / "v.kv", [], trust_pickle=True)
    np.testing.assert_array_equal(again.vectors, vectors.vectors)


def test_fasttext_spells_out_unknown_words(tmp_path):
    model = FastText([["owls", "hunt"]], vector_size=4, min_count=1, bucket=50, workers=1, seed=0)
    save_facebook_model(model, str(tmp_path / "v.bin"))
    table = read_vectors(tmp_path / "v.bin", ["Owls", "hunting"])
    assert sorted(table.index_to_key) == ["hunt", "hunting", "owls"]
    for word in table.index_to_key:
        np.testing.assert_allclose(table[word], model.wv[word], atol=1e-6)


@pytest.mark.parametrize(
    "word, form",
    [
        ("Cafe\u0301", "café"),
        ("paris", "Paris"),
        ("1\\/2", "1/2"),
        ("(", "-lrb-"),
        ("``", '"'),
        ("n’t", "n't"),
        ("१९", "19"),
        ("1984", "0000"),
        ("क्\u200dया", "क्या"),
        ("New York", "New_York"),
    ],
)
def test_folded_forms(word, form):
    forms = folded_forms(word)
    assert forms[0] == word and form in forms and len(set(forms)) == len(forms)

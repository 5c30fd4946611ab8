import json
import pickle

import numpy as np
import pytest
import safetensors.numpy
import torch
from helpers import FIXTURES, TOY, same_weights, tagger_of
from pyro.distributions.transforms import affine_coupling

import pyro_flowsyntax as fs
from pyro_flowsyntax.analysers import archive


def test_two_loaded_models_called_in_turn_change_neither(toy, toy_vectors, toy_tagger, tmp_path):
    other = fs.train_tagger(toy, vectors=toy_vectors, seed=1, **TOY)
    for name, tagger in ("a", toy_tagger), ("b", other):
        tagger.save(tmp_path / name)
    a, b = fs.load(tmp_path / "a"), fs.load(tmp_path / "b")
    for loaded, original in [(a, toy_tagger), (b, other)] * 2:
        loaded.model(*loaded.encode(toy[:3]))
        assert loaded.tag(toy).tags == original.tag(toy).tags
        assert same_weights(loaded, original)
    assert not same_weights(a, b)
    assert a.history == toy_tagger.history
    assert (tmp_path / "a").stat().st_size < 1.5e6  # Most of it is the teacher's network.


def test_truncated_foreign_and_newer_files_are_named_as_such(toy_tagger, tmp_path, monkeypatch):
    path = tmp_path / "model.fsx"
    toy_tagger.save(path)
    whole = path.read_bytes()
    for content, message in [
        (whole[:100], "truncated"),
        (whole[:-1], "truncated"),
        (b"", "not a flowsyntax model"),
        (pickle.dumps({"a": 1}), "not a flowsyntax model"),
        (safetensors.numpy.save({"a": torch.ones(1).numpy()}), "not a flowsyntax model"),
    ]:
        path.write_bytes(content)
        with pytest.raises(fs.InputError, match=message):
            fs.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", 99)
        toy_tagger.save(path)
    with pytest.raises(fs.InputError, match="format version 99.*upgrade"):
        fs.load(path)


def test_every_flipped_bit_is_refused(tmp_path):
    path = tmp_path / "small.fsx"
    arrays = {"a": np.eye(2, dtype="f4"), "none": np.ones((0, 3)), "one": np.array(True)}
    archive.write_archive(path, {"kind": "x"}, arrays)
    assert archive.read_archive(path)[0] == {"kind": "x"}
    whole = path.read_bytes()
    for bit in range(8 * len(whole)):
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        path.write_bytes(damaged)
        with pytest.raises(fs.InputError, match="damaged"):
            archive.read_archive(path)


def test_a_model_saved_again_gains_a_checksum(tmp_path):
    path = tmp_path / "parser.fsx"
    fs.load(FIXTURES / "v2-parser.fsx").save(path)
    fs.load(path)
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(fs.InputError, match="checksum does not match"):
        fs.load(path)


@pytest.mark.parametrize(
    "name, value, usable",
    [
        ("model/prior.root", np.nan, False),
        ("model/prior.root", np.inf, False),
        ("model/prior.root", -np.inf, True),
        ("bias/root", -np.inf, True),
        ("model/emission.base.mean", -np.inf, False),
        ("tagger/lexicon/vectors", np.nan, False),
    ],
)
def test_weights_that_are_no_numbers_are_neither_loaded_nor_saved(tmp_path, name, value, usable):
    path, arrays = tmp_path / "old.fsx", safetensors.numpy.load_file(FIXTURES / "v1-parser.fsx")
    arrays[name].flat[0] = value
    safetensors.numpy.save_file(arrays, path, {"pyro_flowsyntax": "1"})
    if usable:
        fs.load(path).save(path)
        return
    with pytest.raises(fs.InputError, match=f"damaged: the weights {name} hold NaN"):
        fs.load(path)
    with pytest.raises(fs.InputError, match=f"cannot save .* {name} hold NaN"):
        archive.write_archive(path, json.loads(arrays.pop("meta").tobytes()), arrays)


def test_only_the_buffers_of_the_users_own_model_may_hold_nan(tmp_path):
    def build():
        prior = type("Own", (fs.MarkovPrior,), {})(2)
        prior.register_buffer("unset", torch.tensor(torch.nan))
        return fs.TagModel(prior, fs.GaussianEmission(2, 3))

    tagger, path = tagger_of(build(), None, ["a", "b"]), tmp_path / "own.fsx"
    tagger.save(path)
    fs.load(path, model=build())
    tagger.model.prior.initial.data[0] = torch.nan
    archive.write_archive(path, *tagger.to_state())
    with pytest.raises(fs.InputError, match="prior.initial hold NaN"):
        fs.load(path, model=build())


def test_the_users_own_model_loads_into_a_new_one(toy, toy_vectors, tmp_path):
    def build():
        emission = fs.FlowEmission(fs.GaussianEmission(8, 12), affine_coupling(12))
        return fs.TagModel(fs.MarkovPrior(8), emission)

    tagger = fs.train_tagger(toy, vectors=toy_vectors, model=build(), epochs=1, progress=False)
    tagger.save(tmp_path / "own.fsx")
    with pytest.raises(fs.InputError, match=r"load\(path, model="):
        fs.load(tmp_path / "own.fsx")
    assert fs.load(tmp_path / "own.fsx", model=build()).tag(toy).tags == tagger.tag(toy).tags

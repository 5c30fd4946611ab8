import errno
import fnmatch
import itertools
import json
import pickle
import shutil
import socket
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from scipy.spatial.distance import pdist
from scipy.stats import pearsonr

from pyro_flowsyntax.errors import InputError
from pyro_flowsyntax.vectors.pretrained import (
    agreement,
    choose_sentences,
    fill_gaps,
    pretrained_vectors,
)
from pyro_flowsyntax.vectors.sources import check_pretrained
from pyro_flowsyntax.vectors.text import Text
from pyro_flowsyntax.vectors.training import train_vectors

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", "dog", "cat", "ran", "##s"]
CLASSES = ["the a every some", "old red tiny calm", "dog cat bird horse", "ran sat fell slept"]
PHRASES = [list(words) for words in itertools.product(*map(str.split, CLASSES))]
WORDS = " ".join(CLASSES).split()
PIECES += [word for word in WORDS if word not in PIECES]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """A folder with a random BERT of three layers and sixteen positions, and the two parts."""
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("encoder")
    tokeniser = transformers.BertTokenizer({piece: i for i, piece in enumerate(PIECES)})
    config = transformers.BertConfig(
        vocab_size=len(PIECES),
        hidden_size=8,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=16,
        initializer_range=0.5,
    )
    torch.manual_seed(0)
    model = transformers.BertModel(config).eval()
    tokeniser.save_pretrained(folder)
    model.save_pretrained(folder)
    return folder, tokeniser, model


class FakeHub:
    """Stands in for `snapshot_download`, and serves local folders."""

    def __init__(self, cache):
        self.cache = cache
        self.folders = {}
        self.tokens = []  # one for each request

    def download(self, name, *, revision, allow_patterns, ignore_patterns, token):
        from huggingface_hub.errors import RepositoryNotFoundError

        self.tokens.append(token)
        if name not in self.folders:
            raise RepositoryNotFoundError("401", response=Mock(headers={}))
        for file in self.folders[name].iterdir():
            if any(fnmatch.fnmatch(file.name, pattern) for pattern in allow_patterns):
                shutil.copy(file, self.cache)
        return str(self.cache)


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path_factory):
    """A fake hub. Any other use of the network is stopped, and fails the test."""
    huggingface_hub = pytest.importorskip("huggingface_hub")
    fake = FakeHub(tmp_path_factory.mktemp("cache"))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", fake.download)
    network = Mock(side_effect=AssertionError("the network was used"))
    monkeypatch.setattr(socket, "getaddrinfo", network)
    monkeypatch.setattr(socket.socket, "connect", network)
    yield fake
    network.assert_not_called()


def vector_file(folder, words, vectors):
    path = folder / "vectors.txt"
    rows = zip(words, vectors, strict=True)
    path.write_text("".join(f"{word} {' '.join(map(str, row))}\n" for word, row in rows))
    return path


class TestEncoder:
    def test_averages_match_the_whole_model_run_on_each_sentence(self, encoder, capsys):
        folder, tokeniser, model = encoder
        sentences = [["the", "dogs", "ran"], ["cats", "ran", "the", "dogs"], ["the"]]
        seen = {}
        for sentence in sentences:
            inputs = tokeniser(sentence, is_split_into_words=True, return_tensors="pt")
            states = model(**inputs, output_hidden_states=True).hidden_states[2][0].detach()
            for i, word in enumerate(sentence):
                seen.setdefault(word, []).append(states[slice(*inputs.word_to_tokens(i))].mean(0))
        text = Text.index(sentences)
        expected = [torch.stack(seen[word]).mean(0) for word in text.words]
        capsys.readouterr()
        found = pretrained_vectors(text, folder, progress=False)
        np.testing.assert_allclose(found, np.stack(expected), atol=1e-4)
        assert capsys.readouterr().err == ""

    def test_long_sentences_long_words_and_erased_words(self, encoder, capsys):
        text = Text.index([["the", "dogs"] * 40 + ["dog" + "s" * 50, "\u200b", "cat"], ["\u200b"]])
        found = pretrained_vectors(text, encoder[0]).any(axis=1)
        assert found.tolist() == [word != "\u200b" for word in text.words]
        assert "encoding: 100%" in capsys.readouterr().err

    def test_work_is_capped(self, encoder):
        text = Text.index([["the", "dog"], ["the", "dog"], ["the", "cat"], ["ran"]])
        found = pretrained_vectors(text, encoder[0], progress=False, max_words=4).any(axis=1)
        assert dict(zip(text.words, found, strict=True)) == {w: w != "ran" for w in text.words}

    @pytest.mark.filterwarnings("ignore:the pre-trained vectors get")
    def test_an_encoder_changes_the_vectors_and_repeats_itself(self, encoder):
        # Even a random encoder agrees with these phrases, whose classes have fixed positions.
        options = {"dimensions": 6, "progress": False}
        first, second = (train_vectors(PHRASES, pretrained=encoder[0], **options) for _ in "12")
        np.testing.assert_array_equal(first.vectors, second.vectors)
        assert not np.allclose(first.vectors, train_vectors(PHRASES, **options).vectors, atol=0.01)

    def test_folders_that_hold_no_encoder(self, encoder, tmp_path):
        with pytest.raises(InputError, match="`pretrained` is .* neither"):
            train_vectors(PHRASES, dimensions=6, pretrained=tmp_path)
        encoder[2].save_pretrained(tmp_path)
        with pytest.raises(InputError, match="tokeni[sz]er"):
            train_vectors(PHRASES, dimensions=6, pretrained=tmp_path)

    def test_a_full_cache_is_named(self, monkeypatch):
        full = Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
        monkeypatch.setattr("huggingface_hub.snapshot_download", full)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "the/cache")
        with pytest.raises(InputError, match="into the/cache: No space left.*HF_HOME"):
            pretrained_vectors(TEXT, "owner/encoder")

    def test_without_the_extra(self, monkeypatch, tmp_path):
        monkeypatch.setitem(sys.modules, "transformers", None)
        with pytest.raises(InputError, match=r"\[pretrained\] extra"):
            train_vectors(PHRASES, dimensions=6, pretrained=tmp_path)


class TestBlock:
    def test_new_words_come_before_repeats(self):
        text = Text.index([list(letters) for letters in ["ab", "ab", "ab", "ac", "bc", "d"]])
        assert choose_sentences(text, 1).tolist() == [0]
        assert choose_sentences(text, 5).tolist() == [0, 3, 5]
        assert choose_sentences(text, 9).tolist() == [0, 1, 3, 4, 5]

    def test_agreement_is_the_correlation_of_cosines_among_plain_words(self):
        text = Text.index([[*WORDS, ",", "42"]])
        ours, theirs = np.random.default_rng(0).standard_normal((2, 18, 5))
        cosines = [pdist(rows[:16] - rows[:16].mean(axis=0), "cosine") for rows in (ours, theirs)]
        assert agreement(text, theirs, ours) == pytest.approx(pearsonr(*cosines).statistic)

    def test_gaps_are_predicted(self):
        own = np.random.default_rng(0).standard_normal((500, 3), dtype=np.float32)
        whole = own @ np.arange(6, dtype=np.float32).reshape(3, 2) + 1
        block = whole * (np.arange(500) % 10 > 0)[:, None]
        np.testing.assert_allclose(fill_gaps(block, own), whole, atol=0.1)

    def test_a_file_adds_what_the_text_cannot_show(self, tmp_path, recwarn):
        # Each class has two halves that only the file knows, and the file lacks one word.
        vectors = np.hstack([np.eye(4).repeat(4, axis=0), np.tile([0, 0, 0.7, 0.7], 4)[:, None]])
        path = vector_file(tmp_path, [word.upper() for word in WORDS[:-1]], vectors[:-1])
        table = train_vectors(PHRASES, dimensions=4, pretrained=path)
        nearest = {word: table.most_similar(word, topn=1)[0][0] for word in WORDS}
        assert all(nearest[WORDS[i]] == WORDS[i ^ 1] for i in range(12))
        assert nearest["slept"] in CLASSES[-1].split()
        assert not [w for w in recwarn if "pre-trained" in str(w.message)]

    @pytest.mark.parametrize("words", [WORDS, [word + "x" for word in WORDS]])
    def test_a_useless_file_changes_nothing(self, tmp_path, words):
        path = vector_file(tmp_path, words, np.random.default_rng(0).standard_normal((16, 20)))
        with pytest.warns(UserWarning, match="left out"):
            table = train_vectors(PHRASES, dimensions=6, pretrained=path)
        np.testing.assert_array_equal(table.vectors, train_vectors(PHRASES, dimensions=6).vectors)

    @pytest.mark.parametrize(
        "options", [{"pretrained": ""}, {"pretrained": 3}, {"pretrained": "x", "kind": "skipgram"}]
    )
    def test_bad_arguments(self, options):
        with pytest.raises(InputError, match="`pretrained`"):
            train_vectors(PHRASES, dimensions=6, **options)


def test_a_script_that_the_encoder_cannot_read_is_left_out(encoder):
    text = [
        [word.translate({c: c + 0x11C0 for c in range(97, 123)}) for word in s] for s in PHRASES
    ]
    before = torch.get_rng_state()
    with pytest.warns(UserWarning, match="are left out"):
        joined = train_vectors(text, dimensions=5, pretrained=encoder[0], progress=False)
    assert np.array_equal(joined.vectors, train_vectors(text, dimensions=5).vectors)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_file_of_a_few_words_is_left_out(tmp_path):
    path = vector_file(tmp_path, ["the", "a", "dog", "cat"], np.eye(2)[[0, 0, 1, 1]])
    with pytest.warns(UserWarning, match="are left out"):
        train_vectors(PHRASES, dimensions=5, pretrained=path)


def test_an_encoder_without_its_weights_is_refused(encoder, tmp_path):
    from safetensors.torch import save_file

    folder = shutil.copytree(encoder[0], tmp_path / "broken")
    save_file({"other": torch.ones(1)}, folder / "model.safetensors")
    with pytest.raises(InputError, match="lacks weights"):
        train_vectors(PHRASES, dimensions=5, pretrained=folder)


TEXT = Text.index([["the", "dogs", "ran"]])


def edit_json(path, **entries):
    path.write_text(json.dumps(json.loads(path.read_text()) | entries))


def saved_as(encoder, folder, layout):
    """A copy of the encoder's folder, with its weights stored in another way."""
    from safetensors.torch import save_file

    shutil.copytree(encoder[0], folder)
    weights = encoder[2].state_dict()
    if layout in ("safetensors beside a pickle", "a pickled adapter"):
        name = "adapter_model.bin" if "adapter" in layout else "pytorch_model.bin"
        torch.save(weights, folder / name)
        if "adapter" in layout:
            (folder / "adapter_config.json").write_text("{}")
        return folder
    (folder / "model.safetensors").unlink()
    file, index = {
        "a pickle": ("pytorch_model.bin", None),
        "a pickle named by the config": ("adapter_model.bin", None),
        "pickled shards": ("part-1.bin", "pytorch_model.bin.index.json"),
        "pickled shards in a safetensors index": ("part-1.bin", "model.safetensors.index.json"),
        "safetensors shards": ("part-1.safetensors", "model.safetensors.index.json"),
    }[layout]
    save = save_file if file.endswith(".safetensors") else torch.save
    save(weights, folder / file)
    if index:
        content = {"metadata": {}, "weight_map": dict.fromkeys(weights, file)}
        (folder / index).write_text(json.dumps(content))
    if "config" in layout:
        edit_json(folder / "config.json", transformers_weights=file)
    return folder


def unread_sentences():
    pytest.fail("the corpus was read before the refusal")
    yield


@pytest.fixture(params=["folder", "name"])
def publish(request, hub):
    """Turns a folder into a value for `pretrained`: itself, or a name on the fake hub."""

    def publish(folder):
        hub.folders["owner/encoder"] = folder
        return folder if request.param == "folder" else "owner/encoder"

    return publish


class TestPickles:
    @pytest.mark.parametrize(
        "layout",
        [
            "a pickle",
            "a pickle named by the config",
            "pickled shards",
            "pickled shards in a safetensors index",
            "a pickled adapter",
        ],
    )
    def test_pickled_weights_need_trust(self, encoder, tmp_path, hub, publish, layout):
        source = publish(saved_as(encoder, tmp_path / "encoder", layout))
        with pytest.raises(InputError, match="trust_pickle=True"):
            pretrained_vectors(TEXT, source, progress=False)
        assert not list(hub.cache.glob("*.bin"))
        if layout != "a pickled adapter":  # which only the peft package would load
            trusted = pretrained_vectors(TEXT, source, trust_pickle=True, progress=False)
            np.testing.assert_allclose(trusted, pretrained_vectors(TEXT, encoder[0]), atol=1e-6)
        assert set(hub.tokens) <= {False}

    @pytest.mark.parametrize("layout", ["safetensors shards", "safetensors beside a pickle"])
    def test_safetensors_need_none(self, encoder, tmp_path, hub, publish, layout, monkeypatch):
        source = publish(saved_as(encoder, tmp_path / "encoder", layout))
        monkeypatch.delattr(torch, "load")
        vectors = pretrained_vectors(TEXT, source, progress=False)
        np.testing.assert_allclose(vectors, pretrained_vectors(TEXT, encoder[0]), atol=1e-6)
        assert not list(hub.cache.glob("*.bin"))

    def test_a_second_config_cannot_name_a_pickle(self, encoder, tmp_path, monkeypatch):
        folder = shutil.copytree(encoder[0], tmp_path / "encoder")
        torch.save(encoder[2].state_dict(), folder / "adapter_model.bin")
        second = shutil.copy(folder / "config.json", folder / "config.4.0.0.json")
        edit_json(second, transformers_weights="adapter_model.bin")
        edit_json(folder / "config.json", configuration_files=[second.name])
        monkeypatch.delattr(torch, "load")
        assert pretrained_vectors(TEXT, folder, progress=False).any()

    def test_a_local_pickle_is_refused_before_the_corpus_is_read(self, encoder, tmp_path):
        (tmp_path / "vectors").write_bytes(pickle.dumps({"the": [1, 2]}))
        for source in tmp_path / "vectors", saved_as(encoder, tmp_path / "encoder", "a pickle"):
            with pytest.raises(InputError, match="trust_pickle=True"):
                train_vectors(unread_sentences(), pretrained=source)

    def test_trust_does_not_extend_to_code(self, encoder, tmp_path):
        folder = shutil.copytree(encoder[0], tmp_path / "encoder")
        (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
        classes = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
        edit_json(folder / "config.json", auto_map=classes, attn_implementation="owner/kernel")
        assert pretrained_vectors(TEXT, folder, trust_pickle=True, progress=False).any()
        edit_json(folder / "config.json", model_type="custom")
        with pytest.raises(InputError, match="neither"):
            pretrained_vectors(TEXT, folder, trust_pickle=True, progress=False)
        assert not (tmp_path / "ran").exists()


class TestNames:
    @pytest.fixture(autouse=True)
    def working_folder(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        for folder in "models", "my-encoder", "bert-base-multilingual-cased.fsx.resume":
            Path(folder).mkdir()
        for file in "clinic.vec.gz", "embeddings", "bert-base-multilingual-cased.fsx", "google.txt":
            Path(file).touch()
        Path("link").symlink_to("gone")

    @pytest.mark.parametrize(
        "source",
        [
            "/no/such",
            "./encoder",
            "../encoder",
            "~/encoder",
            "C:\\encoder",
            "data\\encoder",
            "a/b/c",
            "encoder/",
            "my encoder",
            "données/encodeur",
            "cc.de.300.vec",
            "data/vectors.BIN",
            "vectors.dat",
            "models/bert",
            "modles/bert",
            "my-encodr",
            "My_Encoder",
            "clinic",
            "embedings",
            "link",
            Path("owner/encoder"),
            pytest.param("a/" * 3000, id="long"),
        ],
    )
    def test_a_missing_path_is_sent_nowhere(self, hub, source):
        with pytest.raises(InputError, match="no such file or folder"):
            train_vectors(unread_sentences(), pretrained=source)
        assert not hub.tokens

    def test_a_near_miss_is_named(self):
        with pytest.raises(InputError, match="did you mean 'models/bert'"):
            check_pretrained("modles/bert")

    @pytest.mark.parametrize(
        "name", ["bert-base-multilingual-cased", "google/t5-v1.1", "Qwen/Qwen2.5-0.5B", "gpt2"]
    )
    def test_a_name_is_sent_without_the_token(self, hub, name):
        check_pretrained(name)
        assert not hub.tokens
        with pytest.raises(InputError, match="private or gated, download it"):
            pretrained_vectors(TEXT, name)
        assert hub.tokens == [False]

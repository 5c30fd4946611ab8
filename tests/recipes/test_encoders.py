"""`contextual`, and `pretrained` with XLM-R. A tiny random encoder takes XLM-R's place."""

import json
import pickle
import sys
from collections import Counter
from contextlib import contextmanager
from unittest.mock import Mock

import pytest
import torch
from helpers import is_tree
from tiny_xlm_r import NAME, REVISION, build_encoder, forget_loaded_encoder, in_place_of_xlm_r

import pyro_flowsyntax as fs
from pyro_flowsyntax.recipes.encoders import xlm_r_named_by
from pyro_flowsyntax.vectors import familiarity
from pyro_flowsyntax.vectors.transformer import Transformer

pytestmark = pytest.mark.filterwarnings("ignore:the pre-trained vectors")
QUICK = {"epochs": 1, "progress": False}
SMALL = {"states": 8, "restarts": 1, "dimensions": 8, **QUICK}


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    folder = build_encoder(tmp_path_factory.mktemp("encoder"))
    with in_place_of_xlm_r(folder):
        yield folder


@pytest.fixture(scope="module")
def corpus(toy):
    return list(toy[:80])


@pytest.fixture(scope="module")
def parser(corpus):
    return fs.train_parser(corpus, contextual=True, **SMALL)


@pytest.fixture(scope="module")
def distilled(corpus, folder):
    return fs.train_parser(corpus, pretrained=folder, **SMALL)


@pytest.fixture
def encoded(monkeypatch):
    """How often the encoder has read each sentence."""
    counts, encode = Counter(), Transformer.encode

    def counting(self, windows):
        counts.update(map(str, windows))
        return encode(self, windows)

    monkeypatch.setattr(Transformer, "encode", counting)
    return counts


@contextmanager
def missing(what):
    forget_loaded_encoder()
    with pytest.MonkeyPatch.context() as patch:
        if what == "transformers":
            patch.setitem(sys.modules, "transformers", None)
        else:
            patch.setattr("huggingface_hub.snapshot_download", Mock(side_effect=OSError("offline")))
        yield


def output(parser, sentences):
    return [sentence.to_conllu() for sentence in parser.parse(sentences, confidence=True)]


def test_training_reads_each_sentence_once_and_shows_progress(corpus, toy, encoded, capsys):
    text, labelled = list(toy[80:90]), [*corpus[:2], *toy[90:92]]
    options = SMALL | {"progress": True}
    fs.train_parser([*corpus, corpus[5]], text=text, labelled=labelled, contextual=True, **options)
    assert len(encoded) == len({sentence.words for sentence in [*corpus, *text, *labelled]})
    assert set(encoded.values()) == {1}
    messages = capsys.readouterr().err
    assert "the encoder knows this language" in messages
    assert "encoding: 100%" in messages


def test_decoding_reads_each_sentence_once_and_quietly(parser, toy, encoded, capsys):
    for decode in parser.parse, parser.tag, parser.tagger.tag:
        encoded.clear()
        decode(toy[100:103], confidence=True)
        assert list(encoded.values()) == [1, 1, 1]
    assert capsys.readouterr().err == ""


def test_the_encoders_vectors_decide_tags_and_heads(parser, corpus, monkeypatch):
    def marginals():
        tags = parser.tagger.ud_tagger.posterior(corpus[:5]).tag_marginals
        return tags, parser.posterior(corpus[:5]).marginals[0]

    before, encode = marginals(), Transformer.encode
    monkeypatch.setattr(Transformer, "encode", lambda *arguments: -encode(*arguments))
    for old, new in zip(before, marginals(), strict=True):
        assert (old - new).abs().max() > 0.01


def test_the_file_records_the_encoder(parser, corpus, tmp_path, run):
    model, text = tmp_path / "parser.fsx", tmp_path / "text.conllu"
    parser.save(model)
    for again in fs.load(model), pickle.loads(pickle.dumps(parser)):
        assert output(again, corpus[:10]) == output(parser, corpus[:10])
    info = json.loads(run("info", model, "--json")[1])
    assert info["network"] == "contextual"
    assert info["encoder"] == {"name": NAME, "revision": REVISION}
    _, summary, _ = run("info", model)
    assert NAME in summary and REVISION in summary

    fs.write_corpus(corpus[:3], text)
    status, _, messages = run("parse", model, text)
    assert status == 0 and "encoding: 100%" in messages


@pytest.mark.parametrize(
    ("what", "message"),
    [("transformers", r"\[pretrained\] extra"), ("encoder", f"{REVISION}.*missing.*offline")],
)
def test_what_is_missing_is_named_and_score_and_info_work(parser, corpus, tmp_path, what, message):
    parser.save(tmp_path / "parser.fsx")
    with missing(what):
        loaded = fs.load(tmp_path / "parser.fsx")
        for decode in loaded.parse, loaded.tagger.tag:
            with pytest.raises(fs.InputError, match=f"{NAME}.*{message}"):
                decode(corpus[:3])
        with pytest.raises(fs.InputError, match=f"{NAME}.*{message}"):
            fs.train_tagger(corpus, contextual=True, **SMALL)
        assert loaded.score(corpus) == parser.score(corpus)
        assert loaded.tagger.score(corpus) == parser.tagger.score(corpus)
        assert loaded.info()["encoder"]["name"] == NAME


@pytest.mark.filterwarnings("ignore:.*(language|words)")
def test_long_empty_and_wordless_sentences(parser):
    sentences = [["the", "shepherd"] * 60, [], ["!", "?"], ["ᏣᎳᎩ"], ["a", "cellar", "."]]
    parsed = parser.parse(sentences, confidence=True)
    assert [list(sentence) for sentence in parsed] == sentences
    assert all(is_tree(s.heads) and all(s.upos) and all(s.relations) for s in parsed if s)
    assert parser.parse([["!", "?"]])[0].upos == ("PUNCT", "PUNCT")


def test_a_distilled_model_needs_no_encoder_even_to_learn_labels(distilled, corpus, tmp_path):
    distilled.save(tmp_path / "parser.fsx")
    with missing("transformers"):
        loaded = fs.load(tmp_path / "parser.fsx")
        assert output(loaded, corpus[:10]) == output(distilled, corpus[:10])
        refined = fs.train_parser(corpus, init=loaded, labelled=corpus[:10], **QUICK)
        gold_tags = [list(sentence.upos) for sentence in corpus[:4]]
        assert [list(sentence.upos) for sentence in loaded.parse(corpus[:4])] != gold_tags
        parsed = refined.parse(corpus[:4])
        assert parsed.tags == [list(sentence.upos) for sentence in parsed] == gold_tags
    for model in loaded, refined:
        assert (model.info()["network"], model.info()["encoder"]) == ("distilled", None)


def test_only_xlm_r_itself_is_distilled(folder, tmp_path):
    assert xlm_r_named_by(None, folder, False).name == str(folder)
    assert xlm_r_named_by(None, build_encoder(tmp_path / "other", seed=1), False) is None


@pytest.mark.parametrize(
    ("option", "reason"),
    [("contextual", "guesses hidden words"), ("pretrained", "guesses"), ("contextual", "script")],
)
def test_an_unknown_language_gets_the_default_model(corpus, folder, monkeypatch, option, reason):
    if reason == "script":
        to_ethiopic = {letter: letter + 0x11C0 for letter in range(97, 123)}
        corpus = [[word.translate(to_ethiopic) for word in sentence] for sentence in corpus]
    else:
        monkeypatch.setattr(familiarity, "KNOWN_LANGUAGE", 0)  # A random encoder scores less.
    options = {"contextual": True} if option == "contextual" else {"pretrained": folder}
    with pytest.warns(UserWarning, match=f"does not know this language.*{reason}") as warnings:
        parser = fs.train_parser(corpus, **options, **SMALL)
    assert len(warnings) == 1

    arrays, expected = parser.to_state()[1], fs.train_parser(corpus, **SMALL).to_state()[1]
    torch.testing.assert_close(arrays, expected, rtol=0, atol=0)
    with missing("transformers"):
        continued = fs.train_parser(corpus, init=parser, **QUICK)
        assert fs.train_tagger(corpus, init=parser.tagger, **QUICK).tag(corpus[:1])[0].upos[0]
    assert (continued.info()["network"], continued.info()["encoder"]) == ("statistics", None)

"""The scripts that train the shipped networks, on tiny treebanks."""

import gc
import importlib
import sys
from functools import partial
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
import safetensors.torch
import torch
from helpers import is_tree
from tiny_xlm_r import build_encoder, in_place_of_xlm_r

import pyro_flowsyntax as fs
from pyro_flowsyntax.transfer.fitted_network import shipped_weights
from pyro_flowsyntax.vectors import contextual

DATA = Path(__file__).parents[2] / "data"
MODULES = "treebank_variants", "source_treebanks", "training_examples", "build_networks"


@pytest.fixture
def script(monkeypatch):
    """The names that the scripts define."""
    monkeypatch.syspath_prepend(DATA)
    names = {}
    for module in MODULES:
        names |= vars(importlib.import_module(module))
    return SimpleNamespace(**names)


@pytest.fixture
def tree(script):
    words = [
        ("owls", 0, "NOUN", 1, "nsubj"),
        ("followed", 1, "VERB", -1, "root"),
        ("tired", 2, "ADJ", 3, "amod"),
        ("badgers", 0, "NOUN", 1, "obj"),
        ("of", 3, "ADP", 5, "case"),
        ("meadows", 0, "NOUN", 3, "nmod"),
        (".", 4, "PUNCT", 1, "punct"),
    ]
    return [script.Word(*word, source) for source, word in enumerate(words)]


def test_a_treebanks_sentence_becomes_a_tree_without_subtypes(script, read, monkeypatch):
    monkeypatch.setattr("source_treebanks.induced_classes", lambda sentences: [[7, 3]])
    sentences = read(
        "1\ther\t_\tPRON\t_\t_\t2\tnmod:poss\t_\t_\n2\towl\t_\tNOUN\t_\t_\t0\troot\t_\t_\n\n"
    )
    with_classes, with_gold_tags = script.taggings(list(sentences))
    assert with_classes == [[("her", 7, "PRON", 1, "nmod", 0), ("owl", 3, "NOUN", -1, "root", 1)]]
    assert [script.TAGS[word.state] for word in with_gold_tags[0]] == ["PRON", "NOUN"]


def test_a_fact_of_word_order_needs_enough_arcs(script, tree):
    assert script.word_order([tree] * 5) == [1, 1, -1, 1]
    assert script.word_order([tree] * 4) == [0, 0, 0, 0]


def test_invented_languages_have_trees_in_many_word_orders(script, tree):
    orders = set()
    for seed in range(30):
        trees = script.invented_language([tree] * 20, Random(seed))
        assert all(is_tree([word.head + 1 for word in invented]) for invented in trees)
        orders.add(tuple(script.word_order(trees)))
    assert {(1, 1, 1, 1), (-1, -1, -1, -1)} < orders


def test_the_examples_of_an_invented_language_are_its_trees_without_marks(script, tree):
    trees = script.invented_language([tree] * 20, Random(0))
    forms = [[word.form for word in invented] for invented in trees]
    groups = list(script.examples(trees, forms, None))
    assert sum(len(group.heads) for group in groups) == len(trees)
    for group in groups:
        assert all(map(is_tree, group.heads.tolist()))
        assert script.TAGS.index("PUNCT") not in group.tags
        assert torch.equal(group.relations == script.RELATIONS.index("root"), group.heads == 0)


def test_no_source_treebank_is_english_or_in_a_language_of_the_suite(script, real_data):
    def language(name):
        return name.partition("_")[0]

    suite = {language(path.name) for path in (real_data / "ud").glob("*.conllu*")}
    treebanks = script.treebank_files(real_data)
    held_out = set(map(language, script.HELD_OUT))
    trained_on = {language(name) for name in treebanks if name not in script.HELD_OUT}
    assert len(suite) == 12 and set(script.HELD_OUT) < set(treebanks)
    assert trained_on.isdisjoint(held_out)
    assert (trained_on | held_out).isdisjoint({"en", *suite})


@pytest.fixture
def build(script, toy, tmp_path, monkeypatch):
    """Runs the script briefly. Any file that it may not train on is unreadable."""
    sources = "ud-other/xx_one-ud-test.conllu", "hi_pud-ud-test.conllu"
    held_out = [f"ud-more/{name}-ud-test.conllu" for name in script.HELD_OUT]
    for name in *sources, *held_out, "ud/de_gsd-ud-dev.conllu", "en_ewt-ud-dev.conllu":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("This is not CoNLL-U.")
    for name in sources:
        fs.write_corpus(toy[:60], tmp_path / name)

    files_read = []

    def read_corpus(files):
        files_read.extend(file.relative_to(tmp_path).as_posix() for file in files)
        return fs.read_corpus(files)

    monkeypatch.setattr("build_networks.read_corpus", read_corpus)
    monkeypatch.setattr("source_treebanks.train_vectors", partial(fs.train_vectors, dimensions=8))
    monkeypatch.setattr("source_treebanks.TAGGER_STATES", [8])
    for kind in "STATISTICS", "CONTEXTUAL":
        monkeypatch.setattr(f"build_networks.{kind}_RECIPE", script.Recipe(3, learning_rate=0.5))
        monkeypatch.setattr(f"build_networks.{kind}_VARIANTS", 2)
    # These two would outlast the test.
    monkeypatch.setattr(gc, "disable", lambda: None)
    monkeypatch.setattr(torch, "set_flush_denormal", lambda _: None)

    def build(network):
        output = tmp_path / "weights.safetensors"
        monkeypatch.setattr(sys, "argv", ["build", network, str(tmp_path), "-o", str(output)])
        files_read.clear()
        script.main()
        assert files_read == list(sources)
        weights = safetensors.torch.load(output.read_bytes())
        assert all(weight.isfinite().all() for weight in weights.values())
        return weights

    return build


def shapes(weights):
    return {name: weight.shape for name, weight in weights.items()}


def test_the_statistics_network_is_built_repeatably_from_the_sources_alone(build):
    first, second = build("statistics"), build("statistics")
    assert shapes(first) == shapes(shipped_weights("statistics"))
    assert all(torch.equal(first[name], second[name]) for name in first)


def test_the_contextual_network_learns_to_read_the_encoder(build, tmp_path, monkeypatch):
    with in_place_of_xlm_r(build_encoder(tmp_path / "encoder")):
        monkeypatch.setattr("build_networks.XLM_R", contextual.XLM_R)
        monkeypatch.setattr("build_networks.KNOWN_LANGUAGE", -100)
        weights = build("contextual")
        assert contextual.matches_probe(contextual.XLM_R.load(), weights["probe"].numpy())
    assert weights["read_vectors"].any()

    expected = shapes(shipped_weights("contextual"))
    expected["probe"] = weights["probe"].shape
    expected["projection"] = (expected["projection"][0], len(weights["probe"]))
    assert shapes(weights) == expected

"""The same result on any number of threads, on a cluster, and from a corpus on disk."""

import os
import subprocess
import sys
import threading
import time
import unicodedata

import numpy as np
import pytest
from helpers import FIXTURES, TOY, same_weights

import pyro_flowsyntax as fs
from pyro_flowsyntax.corpus import stored
from pyro_flowsyntax.parallel import sharing
from pyro_flowsyntax.parallel.shards import shards
from pyro_flowsyntax.recipes import tag_start, word_vectors
from pyro_flowsyntax.training import densities, em
from pyro_flowsyntax.vectors import projection, text

QUICK = TOY | {"dimensions": 12, "epochs": 1, "restarts": 1}


@pytest.fixture
def small_shards(monkeypatch):
    """The toy corpus is then cut up as a large one is."""
    monkeypatch.setattr(em, "_SHARD_WORDS", (900, 900))
    monkeypatch.setattr(text, "shards", lambda *own: shards(*own[:2], 900, 900))
    monkeypatch.setattr(densities, "_BLOCK_WORDS", 16)
    monkeypatch.setattr(projection, "_ROWS", 16)
    monkeypatch.setattr(stored, "_BLOCK", 500)


def test_shards_hold_every_sentence_whole_and_once():
    rng = np.random.default_rng(0)
    for size in 1, 7, 50, 10_000:
        lengths = rng.integers(0, 30, 100)
        ids = np.arange(lengths.sum())
        parts = shards(ids, lengths, size, size)
        assert all(len(own) == sizes.sum() < size + 30 and len(sizes) for own, sizes in parts)
        for whole, pieces in zip((ids, lengths), zip(*parts, strict=True), strict=True):
            assert np.array_equal(np.concatenate(pieces), whole)


def test_threads_keep_the_order_and_do_not_nest():
    def task(item):
        time.sleep(0.01 * (item % 3))
        return item, sharing.thread_count(), threading.get_ident()

    with sharing.using(3):
        items, inner, threads = zip(*sharing.on_threads(task, range(12)), strict=True)
        with pytest.raises(ZeroDivisionError):
            list(sharing.on_threads(lambda item: 1 / item, range(20)))
    assert items == tuple(range(12)) and set(inner) == {1} and len(set(threads)) > 1


def test_a_seed_gives_one_model_on_any_threads_from_memory_or_disk(toy, small_shards):
    taggers = [
        fs.train_tagger(corpus(toy[:300]), text=corpus(toy[300:]), threads=threads, **QUICK)
        for threads, corpus in ((1, list), (3, iter))
    ]
    assert np.array_equal(*(tagger.lexicon.vectors for tagger in taggers))
    assert same_weights(*taggers) and taggers[0].history == taggers[1].history
    parsers = [
        fs.train_parser(corpus(toy), tagger=taggers[0], threads=threads, progress=False)
        for threads, corpus in ((1, list), (3, iter))
    ]
    assert same_weights(*parsers)
    with sharing.using(3):
        trees = parsers[1].parse(toy, confidence=True)
    assert trees == parsers[0].parse(toy, confidence=True)


def test_a_cluster_counts_fits_and_parses_as_one_machine(
    toy, toy_parser, small_shards, monkeypatch, run, tmp_path
):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("pyro_flowsyntax.cli.apply._CHUNK_WORDS", 1000)
    monkeypatch.setattr(tag_start, "_LARGE_CORPUS", 0)
    first, start = fs.stages.TAGGER[0], fs.stages.TagStart(iterations=2, iterations_after_merging=1)
    options = {"stages": [first, start], "states": 4, "dimensions": 12, "restarts": 1}
    alone = fs.train_tagger(toy, progress=False, **options)
    toy_parser.save(model := tmp_path / "parser.fsx")
    fs.write_corpus(toy, corpus := tmp_path / "toy.conllu")
    settings = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(n_workers=1, **settings) as cluster:
        address, scheduler = cluster.scheduler_address, cluster.scheduler
        fs.train_vectors(toy, dimensions=12, scheduler=address)
        assert (counting := scheduler.n_tasks) >= 5 * 4, "five counts of four shards or more"
        shared = fs.train_tagger(toy, scheduler=address, progress=False, **options)
        assert scheduler.n_tasks >= 2 * counting + 6 * 4, "and six E-steps"
        for command in "tag", "parse":
            before = scheduler.n_tasks
            found = run(command, model, corpus, "--quiet", "--scheduler", address)
            assert found == run(command, model, corpus, "--quiet") and found[0] == 0
            assert scheduler.n_tasks >= before + 4
    assert np.array_equal(shared.lexicon.vectors, alone.lexicon.vectors)
    assert same_weights(shared, alone)


def test_a_stored_corpus_gives_back_its_words(toy, small_shards):
    sentences = [*toy[:200], fs.Sentence([]), fs.Sentence(["é", "new"])]
    joined = stored.StoredCorpus.of(iter(sentences[:150])) + stored.StoredCorpus.of(
        iter(sentences[150:])
    )
    assert [own.words for own in joined] == [own.words for own in sentences]
    assert isinstance(joined.ids.base, np.memmap) and joined[-1].words == ("é", "new")


def test_both_ways_to_type_an_accent_are_one_word_on_disk(toy, small_shards):
    composed = [[word.replace("o", "ó") for word in sentence] for sentence in toy[:100]]
    mixed = composed[:50] + [[unicodedata.normalize("NFD", w) for w in s] for s in composed[50:]]
    assert same_weights(*(fs.train_tagger(iter(own), **QUICK) for own in (composed, mixed)))


def test_a_streamed_sentence_that_is_too_long_is_named(tmp_path):
    (path := tmp_path / "long.txt").write_text("a b\n" + "c " * 10_001 + "\nd\n")
    with pytest.raises(fs.InputError, match=r"long.txt:2 \(c c c c c ...\) has 10,001 words"):
        fs.train_tagger(fs.iter_corpus(path))


def test_of_a_large_vocabulary_the_corpus_keeps_its_words(toy, monkeypatch):
    own = {word for sentence in toy for word in sentence}
    monkeypatch.setattr(word_vectors, "MOST_WORDS", len(own) + 1)
    extra = [["zz"] * 3000, *([f"rare{number}"] * 200 for number in range(5))]
    tagger = fs.train_tagger(toy, text=extra, **QUICK | {"epochs": 0})
    assert set(tagger.lexicon.words) == own | {"zz"}


def test_tagging_a_sentence_loads_no_slow_library_and_compiling_is_announced(tmp_path):
    script = f"""
import sys, numpy, pyro_flowsyntax as fs
from pyro_flowsyntax.errors import show_progress
fs.load({str(FIXTURES / "v1-tagger.fsx")!r}).tag([["the", "unheard", "owl"]])
assert not {{"numba", "scipy", "sympy", "sklearn", "gensim"}} & sys.modules.keys()
from pyro_flowsyntax.structs.baum_welch_cpu import add_rows
show_progress.set(True)
for dtype in numpy.int32, numpy.int64:
    add_rows(numpy.zeros((1, 1)), numpy.zeros(1, dtype), numpy.zeros((1, 1)))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.stderr.decode() == "compiling the kernels, once after installing\n"

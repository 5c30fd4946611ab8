import io
import re
import sys
from functools import partial

import pytest

import pyro_flowsyntax as fs
from pyro_flowsyntax import Analyses, Sentence
from pyro_flowsyntax.cli import demo
from pyro_flowsyntax.corpus import UD_TAGS
from pyro_flowsyntax.structs.precompile import precompile
from pyro_flowsyntax.viz.summary import example_sentences


def test_the_demo_prints_what_it_learns(monkeypatch, capsys):
    # A toy corpus and quick vectors stand in for the news, which takes half a minute.
    corpus = [Sentence(sentence) for sentence in fs.samples.synthetic(150)]
    monkeypatch.setattr(demo, "news", lambda: corpus)
    monkeypatch.setattr(demo, "train_tagger", partial(demo.train_tagger, kind="skipgram"))
    demo.run_demo(seed=1)
    classes, parsed = capsys.readouterr().out.split("The trees that it is surest of")
    rows = re.findall(r"^ +\d+ +([\d,]+)  ([A-Z]+) +[a-z]", classes, re.MULTILINE)
    assert sum(int(size.replace(",", "")) for size, _ in rows) == sum(map(len, corpus))
    assert {tag for _, tag in rows} <= UD_TAGS
    trees = parsed.strip().split("\n\n")[1:-1]
    assert len(trees) == 2
    for tree in trees:
        lines = [line.split()[-4:] for line in tree.split("\n")]
        relations, tags, word_classes, words = zip(*lines, strict=True)
        assert words in {sentence.words for sentence in corpus}
        assert relations.count("root") == 1 and set(relations) - {"root", "dep"}
        assert set(tags) <= UD_TAGS and all(map(str.isdecimal, word_classes))


def test_the_surest_sentences_have_the_best_of_the_lowest_confidences():
    def parsed(word, tag_confidence, head_confidence):
        sentence = Sentence([word, "."]).with_misc_values("Confidence", [tag_confidence, "1"])
        return sentence.with_misc_values("HeadConfidence", [head_confidence, None])

    sentences = [parsed("a", "1", "0.5"), parsed("b", "0.6", "0.6"), parsed("c", "0.4", "1")]
    surest = demo._surest(Analyses(sentences, show_upos=True), count=2)
    assert [sentence[0] for sentence in surest] == ["b", "a"] and surest.show_upos


def test_the_demo_chooses_among_distinct_short_sentences_of_repeated_words():
    corpus = [Sentence(letters) for letters in map(list, ["Aaaaaaa", "Aaaaaaa", "aaaaaab", "aa"])]
    assert demo._short_sentences_of_repeated_words(corpus) == corpus[:1]


def test_trees_fall_back_to_ascii(monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="")
    monkeypatch.setattr(sys, "stdout", output)
    demo._print_paragraphs(
        str(Analyses([Sentence(["owls", "hunt"]).with_tags("NV").with_heads([2, 0])]))
    )
    assert output.buffer.getvalue() == b"   +-> N  owls\n-->+-- V  hunt\n\n"


@pytest.mark.parametrize(
    "encoding, expected",
    [
        ("cp1252", "   +-> N  \\u0142osie\n-->+-- V  pás\n"),
        ("utf-8", "   ┌─> N  łosie\n──>┴── V  pás\n"),
    ],
)
def test_a_program_can_print_trees_in_any_encoding(monkeypatch, encoding, expected):
    output = io.TextIOWrapper(io.BytesIO(), encoding, newline="")
    monkeypatch.setattr(sys, "stdout", output)
    print(Analyses([Sentence(["łosie", "pás"]).with_tags("NV").with_heads([2, 0])]), flush=True)
    assert output.buffer.getvalue().decode(encoding) == expected


def test_examples_are_spread_through_the_sentences_of_suitable_length():
    corpus = Analyses(Sentence([str(number)] * (1 + number % 10)) for number in range(90))
    assert [sentence[0] for sentence in example_sentences(corpus, 3, 5, 5)] == ["4", "34", "64"]
    assert [len(sentence) for sentence in example_sentences(corpus[:3], 2, 5, 9)] == [3, 2]


def test_the_helper_that_compiles_runs_every_kernel_that_it_names():
    from pyro_flowsyntax.structs import (
        baum_welch_cpu,
        best_heads_cpu,
        candidates_cpu,
        chain_cpu,
        eisner_cpu,
    )

    precompile()
    kernels = (
        baum_welch_cpu._count_blocks,
        chain_cpu.viterbi,
        chain_cpu.forward_backward,
        eisner_cpu._run,
        best_heads_cpu.best_heads,
        candidates_cpu.sums,
    )
    assert all(kernel.signatures for kernel in kernels)

import copy
from dataclasses import replace

import pytest
import torch
from helpers import same_weights
from torch.testing import assert_close

import pyro_flowsyntax as fs

QUIET = {"progress": False}
BUILD, *AFTER_BUILD = fs.stages.PARSER
NO_TEACHER = [replace(BUILD, tagger_stages=()), *AFTER_BUILD]
FINAL = ["object-verb", "postpositions", "adjective-noun", "genitive-noun"]


def directed(corpus, parser):
    return fs.evaluate_trees(corpus, parser.parse(corpus))["all"]["directed"]


def test_the_true_word_order_gives_better_trees_than_its_opposite(toy, toy_tagger):
    right = "verb-object, prepositions,adjective-noun,noun-genitive"
    wrong = ["object-verb", "postpositions", "noun-adjective", "genitive-noun"]
    good, bad = (
        fs.train_parser(toy, tagger=toy_tagger, word_order=o, **QUIET) for o in (right, wrong)
    )
    assert bad.word_order == wrong and len(good.word_order) == 4
    assert directed(toy, good) > directed(toy, bad) + 3


def test_what_is_assumed_is_told_and_kept(toy, toy_tagger, capsys, tmp_path):
    parser = fs.train_parser(toy, tagger=toy_tagger, word_order="adjective-noun")
    stated, *assumed = parser.word_order
    assert stated == "adjective-noun" and "verb-object" in assumed
    assert f"the word order seems to be {', '.join(assumed)};" in capsys.readouterr().err
    parser.save(tmp_path / "parser.fsx")
    loaded = fs.load(tmp_path / "parser.fsx")
    assert loaded.word_order == parser.word_order
    assert torch.equal(*(p.posterior(toy[:9]).arc_marginals for p in (loaded, parser)))


@pytest.mark.parametrize("has_teacher", [True, False])
def test_the_posterior_is_the_dmv_times_the_prior_over_arcs(
    toy, toy_parser, untaught_tagger, has_teacher
):
    if has_teacher:
        parser = toy_parser
        arcs = parser.features(toy[:5], None, None).reading.arcs()
    else:
        parser = fs.train_parser(toy, tagger=untaught_tagger, stages=NO_TEACHER, **QUIET)
        network, tokens = parser.scorers[0].prior, parser.features(toy[:5], None, None).tokens
        arcs = network.arcs(tokens, network.encode(tokens))
    batch = parser.encode(toy[:5])
    weights = fs.TreePotentials(arcs=2 * arcs, length_penalty=0.1)
    exact = parser.model.posterior(*batch).reweight(weights)
    assert_close(parser.posterior(toy[:5]).arc_marginals, exact.arc_marginals, atol=0.05, rtol=0)
    plain = copy.copy(parser)
    plain.bias = None
    assert_close(plain.posterior(toy[:5]).mode, parser.model.posterior(*batch).mode)


def test_the_dmv_learns_from_the_prior_and_parses_without_it(toy, toy_parser):
    plain = copy.copy(toy_parser)
    plain.bias = None
    assert directed(toy, plain) > directed(toy, toy_parser) - 10


@pytest.mark.parametrize(
    "options", [{"start": "roles"}, {"preset": "paper"}, {"heads": "function"}]
)
def test_the_other_starts_see_no_treebank(toy, toy_tagger, options, no_shipped_networks):
    settings = {"tagger": toy_tagger, "epochs": 1} | options | QUIET
    parser = fs.train_parser(toy[:99], **settings)
    assert {"arc_prior", "teacher_arcs"}.isdisjoint(parser.info()["contains"]["scorers"])
    assert parser.word_order == [] and parser.labellers == []
    assert parser.writes_upos == ("heads" in options)  # Function heads rule out only UD's trees.
    with pytest.warns(UserWarning, match="ignoring `word_order`"):
        assert same_weights(fs.train_parser(toy[:99], word_order=FINAL, **settings), parser)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"word_order": "svo"}, "unknown word order 'svo'"),
        ({"word_order": "prepositions,postpositions"}, "cannot be both"),
        ({"word_order": 3}, "`word_order` takes"),
        ({"start": "transfer", "heads": "function"}, "content heads"),
    ],
)
def test_bad_facts_are_refused_before_a_tagger_is_trained(toy, options, message):
    with pytest.raises(fs.InputError, match=message):
        fs.train_parser(toy, dimensions=10_000, **options)

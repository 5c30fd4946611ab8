"""What the experiments need from beyond the package's public interface, one function for each.

Nothing large is imported until it is used, because `commands` measures memory.
"""

from __future__ import annotations

import pickle
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any
from unittest import mock

import caching
from threadpoolctl import threadpool_limits

import pyro_flowsyntax as fs


@contextmanager
def one_thread() -> Iterator[None]:
    """Run the block on one core."""
    from pyro_flowsyntax.parallel.sharing import using

    with threadpool_limits(1), using(1):
        yield


@contextmanager
def encoder_output_cached(name: str) -> Iterator[None]:
    """Within the block, `train_vectors` keeps its encoder's output under this name.

    The encoder takes minutes, and its output does not depend on the seed.
    """
    from pyro_flowsyntax.vectors import training

    run_encoder = training.pretrained_vectors

    def run_encoder_once(*arguments: Any, **options: Any) -> object:
        return caching.cached(name, partial(run_encoder, *arguments, **options))

    with mock.patch.object(training, "pretrained_vectors", run_encoder_once):
        yield


@contextmanager
def xlm_r_cached(language: str) -> Iterator[None]:
    """Within the block, XLM-R's vectors and its cloze test are computed once for this language."""
    import numpy as np

    from pyro_flowsyntax.vectors import familiarity
    from pyro_flowsyntax.vectors.transformer import Transformer

    run_encoder, run_test = Transformer.encode, familiarity.cloze_advantage

    def key(window: Any) -> tuple:
        return tuple(map(tuple, window))

    known: dict[tuple, np.ndarray] = {}
    name, is_changed = f"windows/{language}", False

    def encode(encoder: Transformer, windows: list) -> np.ndarray:
        nonlocal is_changed
        if not known:
            known.update(caching.cached(name, dict))
        missing = [window for window in windows if key(window) not in known]
        if missing:
            ends = np.cumsum([len(window) for window in missing])
            vectors = np.split(run_encoder(encoder, missing).astype(np.float16), ends[:-1])
            known.update(zip(map(key, missing), vectors, strict=True))
            is_changed = True
        return np.concatenate([known[key(window)] for window in windows]).astype(np.float32)

    def test(*arguments: Any) -> float:
        return caching.cached(f"cloze/{language}", partial(run_test, *arguments))

    with (
        mock.patch.object(Transformer, "encode", encode),
        mock.patch.object(familiarity, "cloze_advantage", test),
    ):
        yield
    if is_changed:
        caching.write(f"{name}.pickle", pickle.dumps(known))


def parser_stages_teaching(emission: str, rounds: int) -> list:
    """Return the default stages, with these settings for the stage that teaches the HMM."""
    build, *others = fs.stages.PARSER
    *tagger_stages, teach = build.tagger_stages
    teach = replace(teach, rounds=rounds, with_flow=emission == "flow")
    return [replace(build, tagger_stages=[*tagger_stages, teach]), *others]


def with_smaller_lexicon(tagger: fs.Tagger, words: Container[str]) -> fs.Tagger:
    """Return a copy that has vectors for these words only, and so guesses those of the others."""
    from pyro_flowsyntax.analysers.featuriser import Featuriser
    from pyro_flowsyntax.vectors.lexicon import Lexicon

    table = tagger.word_vectors()
    kept_words = [word for word in table.index_to_key if word in words]
    return replace(
        tagger, featuriser=Featuriser(lexicon=Lexicon.build(kept_words, table[kept_words]))
    )


def with_network_alone(parser: fs.Parser) -> fs.Parser:
    """Return a copy whose HMM over UD's tags and whose DMV prefer nothing to anything else."""
    import torch

    def blank(states: int) -> fs.GaussianEmission:
        emission = fs.GaussianEmission(states, parser.lexicon.vectors.shape[1])
        torch.nn.init.zeros_(emission.mean)
        return emission

    ud_tagger, classes = parser.tagger.ud_tagger, len(parser.names)
    tags = len(ud_tagger.names)
    ud_tagger = replace(ud_tagger, model=fs.TagModel(fs.MarkovPrior(tags), blank(tags)))
    featuriser = replace(parser.featuriser, tagger=replace(parser.tagger, ud_tagger=ud_tagger))
    [arcs] = [scorer for scorer in parser.scorers if scorer.kind == "teacher_arcs"]
    model = fs.TreeModel(fs.DMVPrior(classes), blank(classes))
    scorers = [replace(arcs, strength=1.0, beam=1)]
    return replace(parser, model=model, featuriser=featuriser, scorers=scorers)


def projective(parser: fs.Parser) -> fs.Parser:
    """Return a copy whose arcs never cross."""
    return replace(parser, scorers=[s for s in parser.scorers if s.kind != "crossing_arcs"])


def written_tokens(sentence: fs.Sentence) -> list[tuple[str, tuple[str, ...]]]:
    """Return the form and the words of each token. A multiword token has several words."""
    from pyro_flowsyntax.corpus import surface

    return [(form, words or (form,)) for form, words, _ in surface.written_tokens(sentence)]


def retokenised(text: list[fs.Sentence], labelled: list[fs.Sentence]) -> list[fs.Sentence]:
    """Return running text as training tokenises it, given these labelled sentences."""
    from pyro_flowsyntax.recipes.retokenising import with_users_tokens

    corrected, _, _ = with_users_tokens(text, [], labelled, trained=None)
    return list(corrected)

"""The stage that gives a parser its first grammar, and its preferences among trees."""

from dataclasses import dataclass, replace

import torch

from ..analysers.parser import Parser
from ..models.bias import TreeBias
from ..training.data import Dataset, as_observed
from ..training.isolation import isolated
from ..training.roles import Roles, role_bias
from ..training.seeding import as_seen_by_core, seed_emission, seed_prior
from ..training.tag_start import data_variance
from ..training.tree_start import biased_em, viterbi_em
from .options import ignore
from .run import Config, Run
from .setup import SAMPLING


@dataclass(frozen=True, kw_only=True)
class TreeStart(Config):
    """Fits a DMV to the tags by EM, and gives it to the parts of the model with an `m_step`."""

    start: str | None = None  # roles, or paper for vectors without words
    heads: str | None = None  # content
    roles: Roles = Roles()
    iterations: int = 10
    widening: float | None = 3.0  # times the tagger's tempered variance; None for the data's
    length_penalty: float = 0.2  # in decoding

    def __call__(self, run: Run) -> Run:
        parser, data = run.built(Parser)
        if run.source == "trained":
            return run
        assert run.tagged
        tags, words, chosen = run.tagged
        states = len(parser.names)
        run.setup.say(f"fitting a DMV to {len(chosen):,} sentences")
        training = tags.select(chosen)
        training = as_observed(training.values[training.rows], training.lengths, states)
        with isolated(run.setup.seed_for(SAMPLING)):
            extended = parser.model.outline().table("attachment").size(-2) == 2
            # Roles rest on how many words a class has, and vectors alone do not tell.
            if (self.start or ("roles" if words.any() else "paper")) == "roles":
                whole = replace(tags, lengths=tags.lengths[tags.lengths > 0])
                bias = role_bias(whole, words, self.heads == "function", self.roles)
                counts, history = biased_em(training, bias, extended, self.iterations)
            else:
                if self.heads:
                    ignore("heads", 'only `start="roles"`, on sentences with words, chooses heads')
                bias = TreeBias(torch.zeros(states), torch.zeros(states, 2, 2, states))
                counts, history = viterbi_em(training, extended, self.iterations)
            seed_prior(parser.model, counts)
            self._seed_emission(parser, data, training)
        parser.bias, parser.history["start"] = bias._replace(length=self.length_penalty), history
        return run

    def _seed_emission(self, parser: Parser, data: Dataset, tags: Dataset) -> None:
        model, states = parser.model, len(parser.names)
        if parser.reads_tags:  # Each tag emits itself, and no other.
            seed_emission(model.emission, tags, 1e9 * torch.eye(states), None)
            return
        data = replace(data, values=as_seen_by_core(model, data)).for_model(model)
        pairs = (data.rows * states + tags.rows).bincount(minlength=len(data.values) * states)
        variance = data_variance(data, self.widening is not None) * (self.widening or 1)
        seed_emission(model.emission, data, pairs.view(-1, states), variance)

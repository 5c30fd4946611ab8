"""Han, Jiang and Tu 2017, "Dependency Grammar Induction with Neural Lexicalization and Big Training
Data".

The neural DMV, in which a head's choices also depend on its own word. That is drawn before its
dependents, so the model is still a story. Here a word is its vector, which its tag emits, where
the paper's heads choose among the commoner words themselves.
"""

from dataclasses import replace
from typing import Any

from torch import Tensor, nn

from pyro_flowsyntax import InputError, stages

from .harmonic import BUILD, START
from .neural_dmv import NeuralDMVPrior


class LexicalisedPrior(NeuralDMVPrior):
    def __init__(self, states: int, dimensions: int, width: int = 10) -> None:
        super().__init__(states, width)
        self.settings["dimensions"] = dimensions
        self.words = nn.Linear(dimensions, width, bias=False)
        nn.init.zeros_(self.words.weight)  # It begins as the neural DMV.

    def forward(self, context: Any) -> tuple[Tensor, ...]:  # type: ignore[override]
        words = self.words(context.x / context.x.size(2) ** 0.5)
        hidden = self.hidden(self.tags + words[:, :, None, None, None]).relu()
        return self.root, self.decide(hidden), self.attach(hidden)  # [B, T, K, ...]


def use_words(run: Any) -> Any:
    x = next(run.batches()).x
    if x.dim() != 3:
        raise InputError("a lexicalised DMV needs word vectors, and this parser sees only tags")
    if run.source == "built":
        with run.seeded():
            run.analyser.model.prior = LexicalisedPrior(len(run.analyser.names), x.size(2))
    return run


_BEGIN = replace(BUILD, emission="gaussian"), use_words, START
_TRAIN = stages.SVI(epochs=4, learning_rate=0.003, emission_rate=0, noise=0)

PRESETS = {"lexicalised-dmv": (*_BEGIN, _TRAIN)}
ON_VECTORS = {"lexicalised-dmv": (*_BEGIN, replace(_TRAIN, emission_rate=1))}

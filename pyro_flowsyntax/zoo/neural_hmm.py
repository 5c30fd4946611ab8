"""Tran, Bisk, Vaswani, Marcu and Knight 2016, "Unsupervised Neural Hidden Markov Models".

    p(w | z) ∝ exp(u_z · v_w + b_w)    v_w is looked up, or read from the word's characters
    p(z' | z) ∝ exp((U q + b)[z, z'])  q is learned, or is an LSTM's state after the earlier words

The networks are narrower than the paper's 512, to train in minutes on a CPU.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import torch
from pyro.distributions import Categorical
from pyro.nn import PyroModule
from torch import Tensor, nn

from pyro_flowsyntax import stages


class NeuralPrior(PyroModule):
    def __init__(self, states: int, width: int = 32) -> None:
        super().__init__()
        self.settings = {"states": states, "width": width}
        self.query = nn.Parameter(torch.randn(width) / width**0.5)
        self.table = nn.Linear(width, (states + 1) * states)  # The last row begins a sentence.

    def forward(self) -> tuple[Tensor, Tensor]:
        logits = self.table(self.query).view(-1, self.settings["states"])
        return logits[-1], logits[:-1]

    @torch.no_grad()
    def m_step(self, initial: Tensor, transition: Tensor) -> None:
        wanted = (torch.cat([transition, initial[None]]) + 0.1).log().flatten()
        self.table.bias.add_(wanted - self.table(self.query))


class LSTMPrior(PyroModule):
    """`size` is that of the vocabulary, or of a vector."""

    def __init__(self, states: int, size: int, vectors: bool, width: int = 32) -> None:
        super().__init__()
        self.settings = {"states": states, "size": size, "vectors": vectors, "width": width}
        self.read = nn.Linear(size, width) if vectors else nn.Embedding(size, width)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.initial = nn.Parameter(torch.zeros(states))
        self.table = nn.Sequential(nn.Dropout(0.5), nn.Linear(width, states * states))

    def forward(self, context: Any) -> tuple[Tensor, Tensor]:
        earlier = self.lstm(self.read(context.x))[0].roll(1, 1)  # Position 0 is never used.
        return self.initial, self.table(earlier).unflatten(-1, (len(self.initial), -1))


class Convolutions(nn.Module):
    """Each word's greatest responses to filters over its characters, and then a highway layer.

    A filter meets each distinct n-gram once, however many words hold it.
    """

    def __init__(self, words: Sequence[str], width: int, sizes: Sequence[int] = (2, 3, 4)) -> None:
        super().__init__()
        spelled = [f"<{word if len(word) < 13 else word[:4] + word[-8:]}>  " for word in words]
        self.letters = {letter: n for n, letter in enumerate(sorted(set("".join(spelled))))}
        self.embed = nn.Embedding(len(self.letters), 16)
        self.filters = nn.ModuleList(nn.Linear(16 * size, width // len(sizes)) for size in sizes)
        self.highway, self.windows = nn.Linear(width, 2 * width), []
        for size in sizes:
            counts = [max(len(word) - size - 1, 1) for word in spelled]
            grams = [
                w[i : i + size] for w, n in zip(spelled, counts, strict=True) for i in range(n)
            ]
            rows = {gram: row for row, gram in enumerate(dict.fromkeys(grams))}
            distinct = [[self.letters[letter] for letter in gram] for gram in rows]
            tables = distinct, [rows[gram] for gram in grams], [0, *accumulate(counts[:-1])]
            self.windows.append([torch.tensor(table) for table in tables])

    def pooled(self) -> Tensor:
        """[V, width]"""
        found = []
        for layer, tables in zip(self.filters, self.windows, strict=True):
            distinct, grams, starts = (table.to(self.embed.weight.device) for table in tables)
            responses = layer(self.embed(distinct).flatten(1))
            found.append(nn.functional.embedding_bag(grams, responses, starts, mode="max"))
        return torch.cat(found, 1).tanh()

    def forward(self) -> Tensor:
        gate, changed = self.highway(pooled := self.pooled()).chunk(2, 1)
        return pooled.lerp(changed.relu(), (gate - 2).sigmoid())


class NeuralEmission(PyroModule):
    def __init__(self, states: int, words: list[str], spelling: bool, width: int = 96) -> None:
        super().__init__()
        self.settings = {"states": states, "words": words, "spelling": spelling, "width": width}
        self.tags = nn.Parameter(torch.randn(states, width))
        self.hidden = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.spelling = Convolutions(words, width) if spelling else None
        self.vectors = None if spelling else nn.Parameter(0.3 * torch.randn(len(words), width))
        self.bias = nn.Parameter(-torch.arange(1.0, len(words) + 1).log())  # Zipf's law

    def forward(self, tags: Tensor) -> Categorical:
        words: Any = self.spelling() if self.spelling else self.vectors
        return Categorical(
            logits=nn.functional.linear(self.hidden(self.tags), words, self.bias)[tags]
        )


def use_networks(run: Any, spelling: bool = False) -> Any:
    tagger, states = run.analyser, len(run.analyser.names)
    if run.source == "built":
        with run.seeded():
            tagger.model.prior = NeuralPrior(states)
            if tagger.vocabulary:
                tagger.model.emission = NeuralEmission(states, tagger.vocabulary, spelling)
    return run


@torch.no_grad()
def add_lstm(run: Any) -> Any:
    """It begins at the tables learned so far, since its steps cost ten times as much."""
    tagger, x = run.analyser, next(run.batches()).x
    if run.source == "built":
        initial, transition = tagger.model.tables()
        size = x.size(2) if x.dim() == 3 else len(tagger.vocabulary)
        with run.seeded():
            tagger.model.prior = prior = LSTMPrior(len(initial), size, x.dim() == 3).to(initial)
        prior.initial.copy_(initial)
        last: Any = prior.table[1]
        last.weight.zero_()
        last.bias.copy_(transition.flatten())
    return run


_BUILD = stages.BuildTagger(emission="discrete")
_TRAIN = stages.SVI(
    epochs=20, learning_rate=0.02, batch_size=128, clip=5, emission_rate=0.3, shrinkage=3
)
_LONGER = replace(_TRAIN, epochs=24, learning_rate=0.04, batch_size=96, emission_rate=0.25)
_SPELLED = _BUILD, partial(use_networks, spelling=True), _LONGER
_LSTM = add_lstm, stages.SVI(epochs=2, learning_rate=0.002, clip=5)
_FLOW = stages.TAGGER[0], use_networks, *stages.TAGGER[1:4]

PRESETS = {
    "neural-hmm": (_BUILD, use_networks, _TRAIN),
    "neural-hmm-conv": _SPELLED,
    "neural-hmm-lstm": (*_SPELLED, *_LSTM),
}
ON_VECTORS = {"neural-hmm": _FLOW, "neural-hmm-lstm": (*_FLOW, *_LSTM)}

"""Berg-Kirkpatrick, Bouchard-Côté, DeNero and Klein 2010, "Painless Unsupervised Learning with
Features".

    p(w | z) ∝ exp(θ_z · φ(w))

It is trained by the direct gradient, under a Gaussian prior on θ, with Adam for L-BFGS.
"""

from itertools import accumulate
from typing import Any

import torch
from pyro.distributions import Categorical
from pyro.nn import PyroModule
from torch import Tensor, nn

from pyro_flowsyntax import stages


def features(word: str) -> list[str]:
    """Saved models number their weights by these: never change them.

    >>> features("X-2")
    ['=X-2', '>2', '>-2', '>X-2', 'capital', 'digit', 'hyphen']
    """
    endings = [f">{word[-size:]}" for size in (1, 2, 3) if size <= len(word)]
    flags = {"capital": word[:1].isupper(), "digit": any(map(str.isdigit, word))}
    flags["hyphen"] = "-" in word
    return [f"={word}", *endings, *filter(flags.get, flags)]


class FeatureEmission(PyroModule):
    def __init__(self, states: int, words: list[str]) -> None:
        super().__init__()
        self.settings = {"states": states, "words": words}
        self.rows: dict[str, int] = {}
        own = [[self.rows.setdefault(f, len(self.rows)) for f in features(w)] for w in words]
        self.register_buffer("found", torch.tensor([row for rows in own for row in rows]), False)
        self.register_buffer("starts", torch.tensor([0, *accumulate(map(len, own[:-1]))]), False)
        self.weights = nn.Parameter(0.01 * torch.randn(len(self.rows), states))

    def forward(self, tags: Tensor) -> Categorical:
        logits = nn.functional.embedding_bag(self.found, self.weights, self.starts, mode="sum")
        return Categorical(logits=logits.T[tags])


def use_features(run: Any) -> Any:
    tagger = run.analyser
    if run.source == "built":
        with run.seeded():
            tagger.model.emission = FeatureEmission(len(tagger.names), tagger.vocabulary)
    return run


_TRAIN = stages.SVI(epochs=40, learning_rate=0.3, batch_size=256, shrinkage=1.0)
PRESETS = {"feature-hmm": (stages.BuildTagger(emission="discrete"), use_features, _TRAIN)}

"""Training a fitted network further, on sentences of the user's language.

The targets are distributions, so they may be the user's labels or another model's beliefs.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import dropout, pad

from .arc_features import pair_features, word_features
from .fitted_network import FittedNetwork
from .syntax_network import SyntaxNetwork, Weights, build_network, offsets_of
from .tokens import Tokens

_MAX_GRADIENT_NORM = 2.0
_GROUPS_IN_A_BATCH = 2  # at least; the sentences of a group have one length, and need no padding


class Targets(NamedTuple):
    """What a network should say about N words. A row of zeros teaches nothing.

    Attributes:
        tags: [N, tags], each word's distribution over the network's tags.
        heads: [N], each word's head, counting from 1. The root has 0, and an unknown head is -1.
        relations: [N, relations], each word's distribution over relations, given that head.
    """

    tags: Tensor
    heads: Tensor
    relations: Tensor


@dataclass(frozen=True, kw_only=True)
class FineTuning:
    """The settings of fine-tuning by Adam, at a rate that falls linearly to 0.

    Attributes:
        steps: The number of minibatches.
        batch_words: About how many words each has.
        learning_rate: The first rate of most weights.
        vector_rate: That of the weights that read the words' vectors.
        feature_dropout: The share of the statistical features that is dropped.
        vector_dropout: The share of each vector's dimensions that is dropped.
        share: How far the result lies from the first weights towards the trained ones. Under 1, it
            keeps more of what other languages taught (Wortsman et al. 2022).
    """

    steps: int
    batch_words: int = 100
    learning_rate: float = 0.002
    vector_rate: float = 0.01
    feature_dropout: float = 0.3
    vector_dropout: float = 0.5
    share: float = 1.0


def fine_tune(
    fitted: FittedNetwork, tokens: Tokens, vectors: Tensor, targets: Targets, settings: FineTuning
) -> tuple[FittedNetwork, list[float]]:
    """Return the network after training, and the log-likelihood per word at each step.

    It draws from torch's global random generator.

    Args:
        fitted: The network to start from, which is not changed.
        tokens: N words.
        vectors: [N, V], their vectors.
        targets: What the network should say about them.
        settings: The schedule.
    """
    if not settings.steps:
        return fitted, []
    device = fitted.device
    network = build_network(fitted.weights, device).train()
    assert isinstance(network, SyntaxNetwork)
    features = word_features(fitted.statistics, tokens)

    def cross_entropy(group: Tensor) -> Tensor:
        words = tokens.words_of(group).view(len(group), -1)  # [B, T]
        encoded = fitted.run(
            network,
            dropout(features[words], settings.feature_dropout),
            dropout(vectors[words].float(), settings.vector_dropout),
        )
        log_likelihood = (targets.tags[words].to(device) * network.tags(encoded)).sum()
        heads = targets.heads[words].to(device)
        if (heads >= 0).any():
            pairs = pair_features(fitted.statistics, tokens.select(group))
            arcs = network.arcs(encoded, pairs.to(device))
            log_likelihood += arcs.gather(2, heads.clamp(min=0)[..., None])[heads >= 0].sum()
            relations = network.relations(encoded.flatten(0, 1), offsets_of(heads))
            log_likelihood += (targets.relations[words.flatten()].to(device) * relations).sum()
        return -log_likelihood

    others = [weights for weights in network.parameters() if weights is not network.read_vectors]
    optimiser = torch.optim.Adam(others, settings.learning_rate, fused=True)
    optimiser.add_param_group({"params": [network.read_vectors], "lr": settings.vector_rate})
    scheduler = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, settings.steps)
    groups = _groups(tokens, settings.batch_words // _GROUPS_IN_A_BATCH)
    batch_words = min(settings.batch_words, len(features))
    history = []
    for _ in range(settings.steps):
        optimiser.zero_grad()
        words_seen, total = 0, 0.0
        while words_seen < batch_words:
            group = next(groups)
            loss = cross_entropy(group)
            (loss / batch_words).backward()
            total += loss.item()
            words_seen += int(tokens.lengths[group].sum())
        torch.nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM, foreach=True)
        optimiser.step()
        scheduler.step()
        history.append(-total / words_seen)
    weights = interpolated(fitted.weights, network.cpu().state_dict(), settings.share)
    return replace(fitted, weights=weights), history


def interpolated(start: Weights, end: Weights, share: float) -> Weights:
    """Return the weights that lie this share of the way from `start` to `end`."""
    return {name: start[name].float().lerp(end[name].float(), share).half() for name in end}


def _groups(tokens: Tokens, words: int) -> Iterator[Tensor]:
    """Yield groups of sentences of one length and about this many words, at random, without end."""
    by_length = tokens.by_length()
    while True:
        epoch: list[Tensor] = []
        for sentences in by_length:
            size = math.ceil(words / int(tokens.lengths[sentences[0]]))
            epoch += sentences[torch.randperm(len(sentences))].split(size)
        for index in torch.randperm(len(epoch)).tolist():
            yield epoch[index]


def reading_more(fitted: FittedNetwork, dimensions: int) -> FittedNetwork:
    """Return the network for vectors with this many more dimensions, which it ignores so far."""
    read_vectors = pad(fitted.weights["read_vectors"], (0, dimensions))
    return replace(fitted, weights=fitted.weights | {"read_vectors": read_vectors})


def with_new_outputs(
    fitted: FittedNetwork, layer: Literal["tag", "relation"], mixture: Tensor
) -> FittedNetwork:
    """Return the network in which a layer's outputs are mixtures [new, old] of its old ones."""
    names = f"{layer}.weight", f"{layer}.bias"
    mixed = {name: (mixture @ fitted.weights[name].to(mixture)).half() for name in names}
    return replace(fitted, weights=fitted.weights | mixed)

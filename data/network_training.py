"""Training a `SyntaxNetwork` on the examples of many languages."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout, nll_loss
from tqdm import tqdm
from training_examples import Examples

from pyro_flowsyntax.transfer.arc_network import FACTS
from pyro_flowsyntax.transfer.syntax_network import SyntaxNetwork, offsets_of

WARM_UP_STEPS = 200
MAX_GRADIENT_NORM = 2.0
RELATION_LOSS_WEIGHT = 0.7
FACT_LOSS_WEIGHT = 0.3

# How the word order is given to the network. The rest of the sentences get an estimate.
NO_FACTS_SHARE, EXACT_FACTS_SHARE = 0.25, 0.25
FACT_DROPOUT = 0.1  # of each fact alone
EVIDENCE_RANGE = 0.5, 3.5  # of the standard deviation of an estimate's log odds


class Recipe(NamedTuple):
    """The schedule of a network's training."""

    steps: int
    learning_rate: float
    batch_words: int = 700
    weight_decay: float = 0.05
    feature_dropout: float = 0.1  # of a feature, for a whole sentence at once
    vector_dropout: float = 0.3  # of each dimension of the encoder's vectors
    encoder_dropout: float = 0.15  # of all of them, for a whole sentence


class Trainee(nn.Module):
    """A network, and the linear map from the encoder's vectors to those that the network reads.

    Args:
        network: The network.
        recipe: The rates of dropout.
        encoder_vectors: [tokens, any], the vector of each of the examples' `sources`.
    """

    def __init__(self, network: SyntaxNetwork, recipe: Recipe, encoder_vectors: Tensor) -> None:
        super().__init__()
        self.network, self.recipe, self.encoder_vectors = network, recipe, encoder_vectors
        vector_size, encoder_size = network.read_vectors.size(1), encoder_vectors.size(1)
        weights = torch.randn(vector_size, encoder_size) / max(encoder_size, 1) ** 0.5
        self.projection = nn.Parameter(weights)

    def forward(self, batch: Examples) -> Tensor:
        """Return the cross-entropy, per word, of the trees and of the hidden word order."""
        network, recipe = self.network, self.recipe
        sentences, length, feature_count = batch.words.shape
        feature_mask = dropout(torch.ones(sentences, 1, feature_count), recipe.feature_dropout)
        has_encoder = torch.rand(sentences, 1, 1) > recipe.encoder_dropout
        vectors = dropout(self.encoder_vectors[batch.sources].float(), recipe.vector_dropout)
        vectors = has_encoder * (vectors @ self.projection.T)
        facts = given_facts(batch.facts)
        encoded = network.encode_with_vectors(batch.words * feature_mask, facts, vectors)

        arcs = network.arcs(encoded, batch.pairs.float())
        head_loss = nll_loss(arcs.flatten(0, 1), batch.heads.flatten())
        tag_loss = nll_loss(network.tags(encoded).flatten(0, 1), batch.tags.flatten())
        relations = network.relations(encoded.flatten(0, 1), offsets_of(batch.heads))
        relation_loss = nll_loss(relations, batch.relations.flatten())
        fact_loss = binary_cross_entropy_with_logits(
            network.facts(encoded),
            target=(batch.facts + 1) / 2,  # from -1, 0 and 1 to probabilities
            weight=(facts == 0).float(),
            reduction="sum",
        )
        total = head_loss + tag_loss + RELATION_LOSS_WEIGHT * relation_loss
        total = total + FACT_LOSS_WEIGHT * fact_loss / sentences
        return total * sentences * length / recipe.batch_words


def given_facts(facts: Tensor) -> Tensor:
    """Return the word order [B, FACTS] as a user's text may have it: known, estimated or unknown.

    An estimate is the expected value of the fact, given noisy evidence. To predict well from it,
    the network has to average over the orders, each with its probability.
    """
    sentences = len(facts)
    coin = 2.0 * torch.randint(2, facts.shape) - 1
    sign = facts.where(facts != 0, coin)  # A free order can be estimated as either.
    deviation = torch.empty(sentences, FACTS).uniform_(*EVIDENCE_RANGE)
    # With this mean, the sample is itself the correct log odds that the sign is 1.
    log_odds = sign * deviation**2 / 2 + deviation * torch.randn(sentences, FACTS)
    estimates = (log_odds / 2).tanh()

    draw = torch.rand(sentences, 1)
    given = facts.where(draw < NO_FACTS_SHARE + EXACT_FACTS_SHARE, estimates)
    is_kept = (draw > NO_FACTS_SHARE) & (torch.rand(sentences, FACTS) > FACT_DROPOUT)
    return given.where(is_kept, 0)


def batches(data: list[Examples], words: int) -> Iterator[Examples]:
    """Yield shuffled batches of about this many words, epoch after epoch, without end."""
    while True:
        epoch = []
        for group in data:
            sentences, length = group.heads.shape
            for rows in torch.randperm(sentences).split(words // length):
                epoch.append((group, rows))
        for index in torch.randperm(len(epoch)).tolist():
            group, rows = epoch[index]
            yield Examples(*(field[rows] for field in group))


def train(trainee: Trainee, data: list[Examples]) -> None:
    """Train in place by AdamW. The schedule is fixed, and the last step's weights are kept."""
    recipe = trainee.recipe
    parameters = [parameter for parameter in trainee.parameters() if parameter.numel()]
    optimiser = torch.optim.AdamW(
        parameters, betas=(0.9, 0.98), weight_decay=recipe.weight_decay, fused=True
    )
    steps = tqdm(range(recipe.steps), "steps", mininterval=10)
    for step, batch in zip(steps, batches(data, recipe.batch_words), strict=False):
        # The rate rises linearly during the warm-up, and then falls linearly to 0.
        share = min((step + 1) / WARM_UP_STEPS, 1 - step / recipe.steps)
        optimiser.param_groups[0]["lr"] = share * recipe.learning_rate
        optimiser.zero_grad()
        trainee(batch).backward()
        torch.nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM, foreach=True)
        optimiser.step()

"""The tests that every structure must pass, against a listing of all its values."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor
from torch import distributions as td
from torch.nn.functional import one_hot, pad

from ..structs.potentials import Potentials
from ..structs.structure import Structure, Tables
from .distribution import SentenceDistribution
from .posterior import Posterior

BruteForce = Callable[[Tables, Tensor], Iterable[tuple[Sequence | Tensor, Tensor]]]

_LENGTHS = 3, 1, 4, 2
_BEST = 10
_SAMPLES = 1000
_SIGNIFICANCE = 1e-4


class _Listing(NamedTuple):
    """All the N structures of one sentence."""

    z: Tensor  # [N, T, ...]
    tags: Tensor  # [N, T]
    scores: Tensor  # [N], log p(z, x)


def check_structure(
    structure: Structure, shapes: Mapping[str, Sequence[int]], brute_force: BruteForce
) -> None:
    """Test a structure against brute force, with random tables and sentences of 1 to 4 words.

    It checks the likelihood and its gradient, the marginals, the entropy, the best and the k best
    structures, the posterior's samples and the generated sentences. It does so in padded batches,
    with shared tables and with a table for each sentence, and with some or all tags ruled out.

    Args:
        structure: The structure to test.
        shapes: The shape of each of its tables. Keep them small, with 2 or 3 tags.
        brute_force: A function of the tables' log-probabilities, by name, and of one sentence's
            log p(word | tag) [T, K]. It yields every possible z, with log p(z, x) as a tensor.

    Raises:
        AssertionError: If an answer is wrong. The message says which.
    """
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)  # `torch.manual_seed` would reset every GPU too.
        for leading in (), (len(_LENGTHS),):
            logits = {name: _random(*leading, *shape) for name, shape in shapes.items()}
            _check_posteriors(structure, logits, bool(leading), brute_force)
        logits = {name: _random(*shape).detach() for name, shape in shapes.items()}
        _check_generation(structure, logits, brute_force)


def _check_posteriors(
    structure: Structure, logits: Tables, by_sentence: bool, brute_force: BruteForce
) -> None:
    states, size, lengths = structure.count_tags(logits), max(_LENGTHS), torch.tensor(_LENGTHS)
    emission = td.Normal(_random(states).detach(), 1)
    x = _random(len(lengths), size)
    sentences = SentenceDistribution[Posterior](
        structure, logits, emission, size, lengths, by_position=[]
    )
    listings = []
    for b, length in enumerate(_LENGTHS):
        own = {name: table[b] if by_sentence else table for name, table in logits.items()}
        table = emission.log_prob(x[b, :length, None])
        listings.append(_listing(structure, own, table, brute_force))
    posterior, inputs = sentences.posterior(x), [*logits.values(), x]
    _check_answers(posterior, listings, inputs)
    _check_frequencies(
        "`sample`", posterior.sample([_SAMPLES])[:, 0, :3], listings[0].z, listings[0].scores
    )
    if by_sentence:
        return

    # Rule out the tag 0 for each first word.
    bans = torch.zeros(len(lengths), size, states)
    bans[:, 0, 0] = -torch.inf
    kept = [_Listing(*(part[each.tags[:, 0] != 0] for part in each)) for each in listings]
    _check_answers(posterior.reweight(Potentials(emission=bans)), kept, inputs)

    bans[0, 1] = -torch.inf
    impossible = posterior.reweight(Potentials(emission=bans))
    total = impossible.log_partition
    _check("log Z of an impossible sentence", total[0], torch.tensor(-torch.inf))
    for z in impossible.mode, impossible.sample(), impossible.top_k(1)[0][0]:
        _check("the structure of an impossible sentence", z[0], torch.full_like(z[0], -1))
    others = torch.stack([each.scores.logsumexp(0) for each in kept[1:]])
    _check_with_gradient("log Z beside an impossible sentence", total[1:], others, inputs)


def _check_answers(
    posterior: Posterior, listings: Sequence[_Listing], inputs: list[Tensor]
) -> None:
    size, states = posterior.tag_marginals.shape[-2:]
    totals, marginals, entropies = [], [], []
    for _, tags, scores in listings:
        probabilities = scores.softmax(0)
        by_word = torch.einsum("n,ntk->tk", probabilities, one_hot(tags, states).to(scores))
        totals.append(scores.logsumexp(0))
        marginals.append(pad(by_word, (0, 0, 0, size - len(by_word))))
        entropies.append(-probabilities @ scores.log_softmax(0))
    _check_with_gradient("`log_partition`", posterior.log_partition, torch.stack(totals), inputs)
    _check_with_gradient("`tag_marginals`", posterior.tag_marginals, torch.stack(marginals), inputs)
    _check_with_gradient("`entropy`", posterior.entropy(), torch.stack(entropies), inputs)

    # Structures may tie, so they are compared by their scores.
    mode, (best, _) = posterior.mode, posterior.top_k(_BEST)
    for b, listing in enumerate(listings):
        z = _padded(listing.z, size)
        score_of = dict(zip(_keys(z), listing.scores.tolist(), strict=True))
        expected = listing.scores.detach().sort(descending=True).values[:_BEST]
        for name, found in ("`best`", mode[None, b]), ("`top_k`", best[: len(expected), b]):
            # A repeat counts as impossible.
            remaining = dict(score_of)
            actual = expected.new_tensor([remaining.pop(key, -torch.inf) for key in _keys(found)])
            _check(f"the score of {name}", actual, expected[: len(found)])
        surplus = best[len(expected) :, b]
        _check("the end of `top_k`", surplus, torch.full_like(surplus, -1))
        log_probabilities = posterior.log_prob(z[:, None])[:, b]
        _check("`log_prob`", log_probabilities, listing.scores.log_softmax(0))


def _check_generation(structure: Structure, logits: Tables, brute_force: BruteForce) -> None:
    """Check the frequencies of sentences of up to 3 words, from a vocabulary of 2."""
    size, states = 3, structure.count_tags(logits)
    emission = td.Categorical(logits=_random(states, 2).detach())
    sentences = SentenceDistribution[Posterior](structure, logits, emission, size)
    x, z = sentences.sample_with_structure([_SAMPLES])
    lengths = (x >= 0).sum(-1).unique().tolist()  # A grammar may choose the length.
    outcomes, scores = [], []
    for length in lengths:
        for words in map(torch.tensor, product(range(2), repeat=length)):
            listing = _listing(structure, logits, emission.logits.T[words], brute_force)
            outcomes.append(_padded(_with_words(listing.z, words.expand_as(listing.tags)), size))
            scores.append(listing.scores)
    if lengths == [size]:
        _check("the probability of all sentences", torch.cat(scores).exp().sum(), torch.tensor(1))
    _check_frequencies("`generate`", _with_words(z, x), torch.cat(outcomes), torch.cat(scores))


def _listing(
    structure: Structure, logits: Tables, emission: Tensor, brute_force: BruteForce
) -> _Listing:
    tables = {name: structure.normalise(name, table) for name, table in logits.items()}
    values, scores = zip(*brute_force(tables, emission), strict=True)
    z = torch.stack([torch.as_tensor(value) for value in values])
    return _Listing(z, structure.tags_of(z), torch.stack(scores))


def _random(*shape: int) -> Tensor:
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def _padded(z: Tensor, size: int) -> Tensor:
    return pad(z.movedim(1, -1), (0, size - z.size(1)), value=-1).movedim(-1, 1)


def _with_words(z: Tensor, x: Tensor) -> Tensor:
    """Return structures [N, T, ...] with their words [N, T] as one more column."""
    return torch.cat([z.reshape(*x.shape, -1), x[..., None]], -1)


def _keys(values: Tensor) -> list[tuple[int, ...]]:
    return [tuple(row) for row in values.flatten(1).tolist()]


def _check(what: str, actual: Tensor, expected: Tensor) -> None:
    expected = expected.to(actual)
    if actual.shape != expected.shape or not torch.allclose(actual, expected, atol=1e-6):
        raise AssertionError(f"{what} is {actual.detach()}, but should be {expected.detach()}")


def _check_with_gradient(what: str, actual: Tensor, expected: Tensor, inputs: list[Tensor]) -> None:
    _check(what, actual, expected)
    weights = torch.randn_like(actual)
    gradients = [
        torch.autograd.grad(value, inputs, weights, retain_graph=True, materialize_grads=True)
        for value in (actual, expected)
    ]
    for of_actual, of_expected in zip(*gradients, strict=True):
        _check(f"the gradient of {what}", of_actual, of_expected)


def _check_frequencies(what: str, samples: Tensor, outcomes: Tensor, scores: Tensor) -> None:
    """Run a chi-squared test, with the outcomes pooled by probability into groups of about 2%."""
    from scipy.stats import chisquare

    seen = Counter(_keys(samples))
    counts = torch.tensor([seen[key] for key in _keys(outcomes)], dtype=torch.float64)
    if counts.sum() != len(samples):
        raise AssertionError(f"{what} gives a structure that brute force does not list")
    probabilities, order = scores.detach().softmax(0).sort()
    _, groups = (50 * probabilities.cumsum(0)).round().unique(return_inverse=True)
    observed, expected = groups.bincount(counts[order]), groups.bincount(probabilities)
    if chisquare(observed, expected * len(samples)).pvalue < _SIGNIFICANCE:
        raise AssertionError(f"{what} does not draw each structure with its probability")

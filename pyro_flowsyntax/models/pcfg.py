"""A probabilistic context-free grammar (PCFG) over tags, as in Jin et al. (2019).

The grammar has S = N + K symbols. The first N are labels of phrases, and each is rewritten as two
symbols. The other K are the tags, and each emits one word.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import torch
from pyro.nn import PyroModule
from torch import Tensor, nn

from ..errors import InputError
from ..structs.derivations import Item, Ways
from ..structs.grouping import by_length
from ..structs.potentials import Potentials
from ..structs.semiring import IMPOSSIBLE, LOG, Semiring, rescalable, valid_positions
from ..structs.structure import ChartStructure, Tables, Words
from ..structs.tree_paths import torch_seed
from .priors import log_probabilities

if TYPE_CHECKING:
    from nltk import Tree

MAX_TRIES = 1000
_BUDGET = 200_000_000  # the largest B × T³ × N whose gradient is kept at once
_NO_PHRASE = -1, -1, -1

_JITTER = 0.5  # the standard deviation of the initial logits, which tells the labels apart
_BRANCHING_NATS = 1.5
_LEAST_RATIO = 0.05  # so that a tag that ends no sentence may still end a phrase


class PCFG(ChartStructure):
    """Binary trees of phrases, whose leaves are tags.

        p(z) = root[the top symbol] × Π over phrases of rules[label, left child, right child]

    The tables are `root` [S] and `rules` [N, S, S]. The potentials also have `spans`
    [T first word, T last word, N label], which is 0 until you reweight it. Its `counts` are the
    phrases' marginals. A sentence takes O(T³N² + T²N³ + TKNS) time, and may have 250 words.

    Each of the T - 1 gaps between words divides exactly one phrase into its two children. So a
    value z is [..., T, 4]: each word's tag, and then the label, the first word and the last word
    of the phrase that is divided after it. Those three are -1 at the end of the sentence. `tree`
    turns z into brackets.

    The grammar generates the length too. As with the `DMV`, a sampled tree that outgrows the
    padded length is drawn again, up to 1,000 times.
    """

    tables: ClassVar = {"root": ("S",), "rules": ("N", "S", "S")}
    columns: ClassVar = {"tags": "emission", "labels": None, "firsts": None, "lasts": None}
    longest = 250

    def count_tags(self, tables: Tables) -> int:
        return tables["rules"].size(-1) - tables["rules"].size(-3)

    def normalise(self, name: str, logits: Tensor) -> Tensor:
        if name == "rules":  # A label chooses both its children at once.
            return logits.flatten(-2).log_softmax(-1).view(logits.shape)
        return logits.log_softmax(-1)

    def potentials(self, tables: Tables, emission: Tensor, lengths: Tensor) -> Potentials:
        size, labels = emission.size(1), tables["rules"].size(1)
        spans = emission.new_zeros(1, size, size, labels)
        return Potentials(**tables, spans=spans, emission=emission)

    def log_partition(self, scores: Potentials, lengths: Tensor) -> Tensor:
        def of_group(tables: Sequence[Tensor], lengths: Tensor) -> Tensor:
            total, _ = inside(scores.with_tables(tables), lengths, LOG)
            return total

        labels = scores.rules.size(1)
        return by_length(of_group, scores.tables, lengths, _BUDGET // labels, power=3)

    def top_items(
        self, scores: Potentials, lengths: Tensor, ring: Semiring
    ) -> Iterator[Item | None]:
        total, chart = inside(scores, lengths, ring)
        arrays = [entries.cpu().numpy() for entries in chart]
        root, rules = scores.root.cpu().numpy(), scores.rules.cpu().numpy()
        for b, length in enumerate(lengths.tolist()):
            sentence = [entries[b] for entries in arrays[:length]]
            is_possible = total[b] > IMPOSSIBLE / 2
            grammar = root[b % len(root)], rules[b % len(rules)]
            yield _top_item(sentence, *grammar) if is_possible else None

    def score(self, scores: Potentials, lengths: Tensor, z: Tensor) -> Tensor:
        batch, size, states = scores.emission.shape
        phrases = scores.rules.size(1)
        b = torch.arange(batch, device=z.device)[:, None]
        t = torch.arange(size, device=z.device)
        is_word, is_gap = valid_positions(lengths, size), valid_positions(lengths - 1, size)
        tags, labels, firsts, lasts = z.unbind(-1)
        has_tag = (tags >= 0) & (tags < states)
        spans_the_gap = (firsts >= 0) & (firsts <= t) & (t < lasts) & (lasts < lengths[:, None])
        has_phrase = is_gap & spans_the_gap & (labels >= 0) & (labels < phrases)
        tags = tags.where(has_tag, 0)
        labels, firsts, lasts = (column.where(has_phrase, 0) for column in (labels, firsts, lasts))

        def symbol_over(first: Tensor, last: Tensor) -> tuple[Tensor, Tensor]:
            """Return the symbol of each of some spans, and whether z has that span at all."""
            same = (firsts[..., None, :] == first[..., None]) & has_phrase[..., None, :]
            same &= lasts[..., None, :] == last[..., None]
            label, tag = labels.gather(-1, same.long().argmax(-1)), tags.gather(-1, first)
            return torch.where(first == last, phrases + tag, label), (first == last) | same.any(-1)

        top, has_top = symbol_over(torch.zeros_like(tags[..., :1]), lengths[:, None] - 1)
        left, has_left = symbol_over(firsts, t)
        right, has_right = symbol_over((t + 1).clamp(max=size - 1).expand_as(lasts), lasts)
        per_phrase = scores.rules[b % len(scores.rules), labels, left, right]
        per_phrase = per_phrase + scores.spans[b % len(scores.spans), firsts, lasts, labels]
        total = scores.root[b % len(scores.root), top][..., 0] + per_phrase.where(is_gap, 0).sum(-1)
        total = total + scores.emission[b, t, tags].where(is_word, 0).sum(-1)

        ends_well = (z[..., 1:] == -1).all(-1)
        is_whole = has_tag & torch.where(is_gap, has_phrase & has_left & has_right, ends_well)
        return total.where((is_whole | ~is_word).all(-1) & has_top[..., 0], -torch.inf)

    def minimum_risk(self, counts: Callable[..., list[Tensor]], lengths: Tensor) -> Tensor:
        """Return the tree with the most correct spans in expectation (Goodman 1996)."""
        labelled, tags = counts("spans", "emission")  # [B, T, T, N] and [B, T, K]
        spans = labelled.sum(-1, keepdim=True)
        batch, size = spans.shape[:2]
        # This is the best tree of a grammar with one label and one tag, in which only spans score.
        only_spans = Potentials(
            root=spans.new_zeros(1, 2),
            rules=spans.new_zeros(1, 1, 2, 2),
            spans=spans.where(spans > 0, -size),  # A ruled-out span costs more than a tree gains.
            emission=spans.new_zeros(batch, size, 1),
        )
        _, _, firsts, lasts = self.best(only_spans, lengths).unbind(-1)
        b = torch.arange(batch, device=lengths.device)[:, None]
        labels = labelled[b, firsts, lasts].argmax(-1).where(firsts >= 0, -1)
        return torch.stack([tags.argmax(-1), labels, firsts, lasts], -1)

    def generate(
        self, tables: Tables, lengths: Tensor, size: int, words: Words
    ) -> tuple[Tensor, Tensor]:
        """Grow trees of at most `size` words. The grammar decides their lengths."""
        rng = random.Random(torch_seed())
        roots = tables["root"].exp().cumsum(-1).tolist()
        rules = tables["rules"].flatten(2).exp().cumsum(-1).tolist()
        trees = []
        for b in range(len(lengths)):
            grammar = roots[b % len(roots)], rules[b % len(rules)]
            attempts = (_grow(*grammar, size, rng) for _ in range(MAX_TRIES))
            rows = next((attempt for attempt in attempts if attempt), None)
            if rows is None:
                raise RuntimeError(f"no tree of at most {size} words in {MAX_TRIES} tries")
            trees.append(rows + [[-1] * 4] * (size - len(rows)))
        z = torch.tensor(trees, device=lengths.device)
        return words.draw(z[..., 0]), z

    @staticmethod
    def tree(words: Sequence[str], z: Tensor) -> "Tree":
        """Return one sentence's z [T, 4] as an NLTK tree, with phrases such as X3 and tags T7.

        Example:
            >>> z = torch.tensor([[7, 0, 0, 1], [2, 3, 0, 2], [5, -1, -1, -1]])
            >>> print(PCFG.tree(["the", "owl", "sleeps"], z))
            (X3 (X0 (T7 the) (T2 owl)) (T5 sleeps))
        """
        from nltk import Tree

        rows = [row for row in z.tolist() if row[0] >= 0]
        if len(rows) != len(words) or not rows:
            raise ValueError(f"z is a tree over {len(rows)} words, not {len(words)}")
        gaps = {(first, last): gap for gap, (_, _, first, last) in enumerate(rows)}

        def subtree(first: int, last: int) -> Tree:
            if first == last:
                return Tree(f"T{rows[first][0]}", [words[first]])
            gap = gaps[first, last]
            return Tree(f"X{rows[gap][1]}", [subtree(first, gap), subtree(gap + 1, last)])

        return subtree(0, len(words) - 1)


def inside(scores: Potentials, lengths: Tensor, ring: Semiring) -> tuple[Tensor, list[Tensor]]:
    """Run the inside algorithm.

    Returns:
        Each sentence's total score [B], and the chart. Its entry w holds the spans whose last word
        is w after the first, as [B, T - w first words, symbol]. For w = 0 the symbols are the K
        tags, and otherwise they are the N labels.
    """
    size, labels = int(lengths.max()), scores.rules.size(1)
    words = scores.emission[:, :size]
    spans = scores.spans[:, :size, :size]
    phrase, tag = slice(None, labels), slice(labels, None)

    # A word's tags are summed out once, for all the spans that begin or end with it.
    def with_word(rules: Tensor) -> Tensor:  # [G, N, K, other child] to [B, T, N, other child]
        return ring.matmul(words, rules.transpose(1, 2).flatten(2)).unflatten(-1, (labels, -1))

    before_word = with_word(scores.rules[:, :, tag, tag])
    before_phrase = with_word(scores.rules[:, :, tag, phrase])
    after_phrase = with_word(scores.rules[:, :, phrase, tag].mT)
    two_phrases = scores.rules[:, :, phrase, phrase].flatten(2).mT  # [G, N × N children, N]

    chart = [words]
    for width in range(1, size):
        count = size - width
        if width == 1:
            ways = [ring.sum(before_word[:, :-1] + words[:, 1:, None], -1)]
        else:
            narrower = chart[-1][:, :, None]
            ways = [
                ring.sum(before_phrase[:, :count] + narrower[:, 1:], -1),
                ring.sum(after_phrase[:, width:] + narrower[:, :-1], -1),
            ]
        if width >= 3:  # The left child has the width k.
            lefts = [chart[k][:, :count] for k in range(1, width - 1)]
            rights = [chart[width - k - 1][:, k + 1 :] for k in range(1, width - 1)]
            ways.append(_join(torch.stack(lefts, 2), torch.stack(rights, 2), two_phrases, ring))
        chart.append(ring.sum(torch.stack(ways), 0) + spans.diagonal(width, 1, 2).mT)

    tops = [ring.sum(scores.root[:, tag] + words[:, 0], -1)]
    tops += [ring.sum(scores.root[:, phrase] + entries[:, 0], -1) for entries in chart[1:]]
    return torch.stack(tops, 1).gather(1, lengths[:, None] - 1)[:, 0], chart


def _join(lefts: Tensor, rights: Tensor, rules: Tensor, ring: Semiring) -> Tensor:
    """Return the scores [B, spans, N] of phrases whose children are both phrases.

    Args:
        lefts: [B, spans, places to divide, N], the left child's scores.
        rights: The same for the right child.
        rules: [G, N × N children, N].
        ring: The semiring.
    """
    if ring is not LOG or not rescalable(rules):
        pairs = ring.sum(lefts[..., None] + rights[..., None, :], 2)
        return ring.matmul(pairs.flatten(2), rules)
    # The same sums as products of rescaled probabilities, which is many times faster.
    left_scale = lefts.detach().amax(-1, keepdim=True)
    right_scale = rights.detach().amax(-1, keepdim=True)
    scale = left_scale + right_scale
    largest = scale.amax(2, keepdim=True)
    pairs = (lefts - left_scale + (scale - largest)).exp().mT @ (rights - right_scale).exp()
    return (pairs.flatten(2) @ rules.exp()).log() + largest[:, :, 0]


def _top_item(chart: Sequence[np.ndarray], root: np.ndarray, rules: np.ndarray) -> Item:
    """Return the item for a whole sentence, from its chart."""
    labels, symbols, length = len(rules), len(root), len(chart)
    by_symbol = np.full((length, length, symbols), IMPOSSIBLE, root.dtype)  # [width, first word]
    by_symbol[0, :, labels:] = chart[0][:length]
    for width in range(1, length):
        by_symbol[width, : length - width, :labels] = chart[width][: length - width]

    def span(symbol: int, first: int, last: int, after: tuple[int, ...]) -> Ways:
        """A symbol over these words. `after` is the phrase that is divided after the last."""
        if first == last:
            return np.zeros(1), lambda _: ((first, symbol - labels, *after), ())
        k = np.arange(last - first)
        lefts, rights = by_symbol[k, first], by_symbol[k[::-1], first + k + 1]

        def follow(way: int) -> tuple:
            width, children = divmod(way, symbols**2)
            left, right = divmod(children, symbols)
            left_part = span, left, first, first + width, (symbol, first, last)
            right_part = span, right, first + width + 1, last, after
            # The last part is taken first. Taking words early lets `best_first` merge their names.
            return (), (right_part, left_part) if width == 0 else (left_part, right_part)

        return rules[symbol] + lefts[:, :, None] + rights[:, None], follow

    def sentence() -> Ways:
        scores = root + by_symbol[length - 1, 0]
        return scores, lambda top: ((), ((span, top, 0, length - 1, _NO_PHRASE),))

    return (sentence,)


def _grow(
    root: list[float], rules: list[list[float]], size: int, rng: random.Random
) -> list[list[int]] | None:
    """Draw a tree's rows from cumulative probabilities, or return None past `size` words."""
    labels, symbols = len(rules), len(root)
    rows: list[list[int]] = []

    def rewrite(symbol: int, depth: int) -> bool:
        if len(rows) == size or depth == size:
            return False
        if symbol >= labels:
            rows.append([symbol - labels, *_NO_PHRASE])
            return True
        [children] = rng.choices(range(symbols**2), cum_weights=rules[symbol])
        left, right = divmod(children, symbols)
        first = len(rows)
        if not rewrite(left, depth + 1):
            return False
        gap = len(rows) - 1
        if not rewrite(right, depth + 1):
            return False
        rows[gap][1:] = symbol, first, len(rows) - 1
        return True

    [top] = rng.choices(range(symbols), cum_weights=root)
    return rows if rewrite(top, 0) else None


class PCFGPrior(PyroModule):
    """A prior over the trees of a `PCFG`.

    Grammars of the same likelihood can bracket a sentence quite differently, so the initial rules
    matter. They are random, with a preference for one direction of branching.

    Args:
        states: K, the number of tags.
        labels: N, the number of kinds of phrase.
        branching: The side on which a phrase's longer child is expected: "right", as in English,
            or "left", as in Japanese. None gives no preference.

    Attributes:
        root: Logits [S]. The N labels come before the K tags.
        rules: Logits [N, S left child, S right child].

    Example:
        >>> from pyro_flowsyntax import GaussianEmission, TagModel
        >>> model = TagModel(PCFGPrior(3, labels=2), GaussianEmission(3, 2))
        >>> model.posterior(torch.zeros(1, 5, 2)).counts("spans").shape
        torch.Size([1, 5, 5, 2])
    """

    structure = PCFG()

    def __init__(self, states: int, labels: int = 15, branching: str | None = "right") -> None:
        super().__init__()
        if branching not in ("right", "left", None):
            raise InputError(f'`branching` is "right", "left" or None, not {branching!r}')
        if labels < 1:
            raise InputError(f"`labels` must be at least 1, not {labels}")
        self.settings = {"states": states, "labels": labels, "branching": branching}
        self.labels, self.branching = labels, branching
        self.root = nn.Parameter(torch.zeros(labels + states))
        self.rules = nn.Parameter(self._initial_rules(torch.zeros(states)))

    def forward(self) -> tuple[Tensor, Tensor]:
        """Return the log-probabilities `root` and `rules`."""
        rules = log_probabilities(self.rules.flatten(-2)).view_as(self.rules)
        return log_probabilities(self.root), rules

    @torch.no_grad()
    def m_step(self, initial: Tensor, transition: Tensor) -> None:
        """Draw new rules, under which a phrase tends to end as a sentence does.

        The arguments are a chain's expected counts, [K] and [K, K]. If the branching is to the
        left, a phrase tends to begin as a sentence does.
        """
        occurrences = initial + transition.sum(0)
        final = (occurrences - transition.sum(1)).clamp(min=0)
        at_edge = initial if self.branching == "left" else final
        ratios = (at_edge / at_edge.sum()) / (occurrences / occurrences.sum())
        self.rules.copy_(self._initial_rules((ratios.nan_to_num(1) + _LEAST_RATIO).log()))

    def _initial_rules(self, edge_scores: Tensor) -> Tensor:
        """Return random logits, given each tag's score [K] for closing a phrase."""
        symbols = self.labels + len(edge_scores)
        rules = _JITTER * torch.randn(self.labels, symbols, symbols).to(edge_scores)
        if self.branching is None:
            return rules
        rules[:, : self.labels, :] -= _BRANCHING_NATS
        rules[:, :, : self.labels] += _BRANCHING_NATS
        rules[:, :, self.labels :] += edge_scores
        return rules if self.branching == "right" else rules.mT.contiguous()

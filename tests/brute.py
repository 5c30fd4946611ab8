"""Answers by enumeration, written from the definitions and sharing no code with the package."""

import itertools
from functools import cache

import torch


def is_tree(heads, crossing=False):
    def path(word):
        seen = []
        while word and word not in seen:
            seen.append(word)
            word = heads[word - 1]
        return seen if word == 0 else None

    paths = {word: path(word) for word in range(1, len(heads) + 1)}
    if list(heads).count(0) != 1 or None in paths.values():
        return False
    return crossing or all(
        head in paths[between]
        for word, head in enumerate(heads, 1)
        if head
        for between in range(min(word, head) + 1, max(word, head))
    )


@cache
def trees(size, crossing=False):
    return [h for h in itertools.product(range(size + 1), repeat=size) if is_tree(h, crossing)]


def taggings(size, tags):
    return torch.tensor(list(itertools.product(range(tags), repeat=size)))


def _by_word(table, dims, size):
    return table.expand(size, *table.shape[-dims:])


def chains(initial, transition, emission):
    """All taggings [N, T] of one sentence, and their scores [N]. `transition` may vary by word."""
    z = taggings(*emission.shape)
    transition = _by_word(transition, 2, len(emission))
    total = initial[z[:, 0]]
    for t in range(len(emission)):
        total = total + emission[t, z[:, t]] + (transition[t, z[:, t - 1], z[:, t]] if t else 0)
    return z, total


def tagged_trees(root, decision, attachment, emission, penalty=0.0, arcs=None):
    """All tagged trees [N, T, 2] of one sentence, and their scores [N]. Tables may vary by head."""
    size = len(emission)
    root = _by_word(root, 1, size)
    decision, attachment = _by_word(decision, 4, size), _by_word(attachment, 4, size)
    z = taggings(*emission.shape)
    structures, scores = [], []
    for heads in trees(size):
        total = root[heads.index(0), z[:, heads.index(0)]]
        for h in range(size):
            total = total + emission[h, z[:, h]] + (0 if arcs is None else arcs[h, heads[h]])
            for side, outwards in enumerate([range(h - 1, -1, -1), range(h + 1, size)]):
                valence = 0
                for d in outwards:
                    if heads[d] == h + 1:
                        table = attachment[h, :, side, min(valence, attachment.size(3) - 1)]
                        total = total + decision[h, z[:, h], side, valence, 0]
                        total = total + table[z[:, h], z[:, d]] - penalty * abs(h - d)
                        valence = 1
                total = total + decision[h, z[:, h], side, valence, 1]
        scores.append(total)
        structures.append(torch.stack([z, torch.tensor(heads).expand_as(z)], -1))
    return torch.cat(structures), torch.cat(scores)


def second_order_chains(initial, second, transition, emission):
    """All taggings [N, T] of one sentence, and their scores [N]."""
    z = taggings(*emission.shape)
    total = initial[z[:, 0]] + emission[range(len(emission)), z].sum(1)
    for t in range(1, len(emission)):
        before = (
            second[z[:, 0], z[:, 1]] if t == 1 else transition[z[:, t - 2], z[:, t - 1], z[:, t]]
        )
        total = total + before
    return z, total


def crossing_trees(root, attachment, distance, emission):
    """All tagged trees [N, T, 2] of one sentence, whose arcs may cross, and their scores [N]."""
    size = len(emission)
    z = taggings(*emission.shape)
    by_head = torch.einsum("tk,ksd->tsd", emission.softmax(-1), attachment.exp()).log()
    structures, weights, scores = [], [], []
    for heads in trees(size, crossing=True):
        weight, total = distance.new_zeros(()), emission[range(size), z].sum(1)
        for d, head in enumerate(heads):
            side = int(d + 1 > head)
            total = total + (by_head[head - 1, side] if head else root)[z[:, d]]
            if head:
                weight = weight + distance[side, min(abs(d + 1 - head), distance.size(1)) - 1]
        structures.append(torch.stack([z, torch.tensor(heads).expand_as(z)], -1))
        weights.append(weight)
        scores.append(total)
    log_prior = torch.stack(weights).log_softmax(0)
    return torch.cat(structures), (torch.stack(scores) + log_prior[:, None]).flatten()


def phrase_trees(root, rules, emission):
    """All the PCFG's trees [N, T, 4] of one sentence, and their scores [N]."""
    labels = len(rules)

    @cache
    def subtrees(first, last):
        """For each subtree, its top symbol, its rows and its score."""
        if first == last:
            return [(labels + k, [[k, -1, -1, -1]], s) for k, s in enumerate(emission[first])]
        found = []
        for gap, label in itertools.product(range(first, last), range(labels)):
            for left, right in itertools.product(subtrees(first, gap), subtrees(gap + 1, last)):
                rows = [*left[1][:-1], [left[1][-1][0], label, first, last], *right[1]]
                found.append((label, rows, rules[label, left[0], right[0]] + left[2] + right[2]))
        return found

    tops, rows, scores = zip(*subtrees(0, len(emission) - 1), strict=True)
    return torch.tensor(rows), root[list(tops)] + torch.stack(scores)


def marginals(values, scores, size):
    """P(value at each position) [T, size], for values [N, T]."""
    one_hot = torch.nn.functional.one_hot(values, size).to(scores)
    return torch.einsum("n,ntk->tk", scores.softmax(0), one_hot)


def entropy(scores):
    return torch.special.entr(scores.softmax(0)).sum()

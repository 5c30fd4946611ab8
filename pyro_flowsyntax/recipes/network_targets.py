"""What a network is trained to say: the user's labels, or what a better network believes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress

import torch
from torch import Tensor

from ..analysers.heads import given_heads
from ..analysers.parser import Parser
from ..analysers.teacher import Reading
from ..corpus import Sentence
from ..corpus.labels import has_relations, has_tags
from ..corpus.ud_relations import are_ud_relations, without_subtype
from ..structs.eisner import best_heads
from ..transfer.fine_tuning import Targets, with_new_outputs
from ..transfer.fitted_network import FittedNetwork
from ..transfer.positions import Positions

Labels = Sequence[str | None]  # of one sentence

LONGEST_PIECE = 100  # of a sentence whose heads are scored
_PSEUDO_COUNT = 1e-3


def beliefs_as_targets(reading: Reading) -> Targets:
    """Return a network's distributions over tags and relations, with its best trees."""
    tokens = reading.tokens
    heads = torch.zeros(len(tokens.classes), dtype=torch.long)
    for same_length in tokens.by_length():
        arcs = reading.select(same_length).arcs().exp()
        heads[tokens.words_of(same_length)] = best_heads(arcs, tokens.lengths[same_length]).ravel()
    relations = reading.relations(Positions(tokens.lengths).offsets(heads))
    return Targets(reading.tags().exp(), heads, relations.exp())


def labels_as_targets(
    labelled: Sequence[Sentence], is_word: Tensor, reading: Reading, tag_names: Sequence[str]
) -> tuple[FittedNetwork, Targets]:
    """Return the labels of the sentences' words, and the network with an output for each name.

    A kind of label that the sentences lack altogether is filled in with the network's own
    beliefs, so that learning the other kinds does not undo what it knows.

    Args:
        labelled: The sentences, with their tags in XPOS.
        is_word: [N], false for their punctuation.
        reading: The network's reading of their words.
        tag_names: The tags that the network is to give, if the sentences have any tags.
    """
    network, positions = reading.network, Positions(reading.tokens.lengths)
    heads = given_heads(labelled, is_word)
    heads[positions.sentence_length > Parser.longest] = -1
    tags, relations = reading.tags().exp(), reading.relations(positions.offsets(heads)).exp()

    if has_tags(labelled):
        beliefs, tags = tags, _one_hot([s.xpos for s in labelled], is_word, tag_names)
        network = with_new_outputs(network, "tag", _mixture(tag_names, network.tags, tags, beliefs))
        network = replace(network, tags=tuple(tag_names))
    if has_relations(labelled):
        rows = list(map(relations_of, labelled))
        names = _relation_names(rows, network.relations)
        beliefs, relations = relations, _one_hot(rows, is_word, names)
        mixture = _mixture(names, network.relations, relations, beliefs)
        network = replace(with_new_outputs(network, "relation", mixture), relations=tuple(names))
    return network, Targets(tags, heads, relations * (heads >= 0)[:, None])


def error_rate(labelled: Sequence[Sentence], reading: Reading, targets: Targets) -> float:
    """Return the share of the labelled tags, heads and relations that a network gets wrong.

    Args:
        labelled: The sentences.
        reading: Their reading by the network that `labels_as_targets` returned.
        targets: The targets that it returned.
    """
    tokens, has_head = reading.tokens, targets.heads >= 0
    heads = torch.zeros_like(targets.heads)
    for same_length in tokens.by_length():
        words = tokens.words_of(same_length)
        if has_head[words].any():  # Over-long sentences have none, and would be slow.
            heads[words] = reading.select(same_length).arcs().argmax(-1).ravel()
    is_wrong = [(heads != targets.heads)[has_head]]
    if has_tags(labelled):
        is_wrong.append(_mistakes(reading.tags(), targets.tags))
    if has_relations(labelled):
        relations = reading.relations(Positions(tokens.lengths).offsets(targets.heads))
        is_wrong.append(_mistakes(relations, targets.relations))
    all_labels = torch.cat(is_wrong)
    return int(all_labels.sum()) / max(len(all_labels), 1)


def _mistakes(scores: Tensor, labels: Tensor) -> Tensor:
    """Return whether the best of the scores [W, K] is wrong, for each row of `labels` with a 1."""
    return (scores.argmax(1) != labels.argmax(1))[labels.any(1)]


def _relation_names(rows: Sequence[Labels], known: Sequence[str]) -> list[str]:
    """Return the labelled relations. If they are UD's, the `known` ones come with them."""
    names = {name for name in chain.from_iterable(rows) if name}
    if are_ud_relations(names) and are_ud_relations(known):
        names.update(known)
    return sorted(names)


def _mixture(new: Sequence[str], old: Sequence[str], labels: Tensor, beliefs: Tensor) -> Tensor:
    """Return [new, old], the old outputs from which each new one starts.

    A name keeps its own output, and nmod:poss starts as nmod. Any other name starts as what the
    network believes [W, old] about the words that have that label [W, new].
    """
    counts = labels.T @ beliefs + _PSEUDO_COUNT
    mixture = counts / counts.sum(1, keepdim=True)
    for row, name in enumerate(new):
        relative = name if name in old else without_subtype(name)
        if relative in old:
            mixture[row] = torch.eye(len(old))[old.index(relative)]
    return mixture


def relations_of(sentence: Sentence) -> list[str | None]:
    """Return the relations of the words that have a head, unless they are mere placeholders."""
    if not has_relations([sentence]):
        return [None] * len(sentence)
    pairs = zip(sentence.heads, sentence.relations, strict=True)
    return [None if head is None else relation for head, relation in pairs]


def _one_hot(rows: Sequence[Labels], is_word: Tensor, names: Sequence[str]) -> Tensor:
    """Return [words, names] from each sentence's labels, with zeros where a word has none."""
    labels = compress(chain.from_iterable(rows), is_word.tolist())
    matches = [[label == name for name in names] for label in labels]
    return torch.tensor(matches, dtype=torch.float32).view(-1, len(names))

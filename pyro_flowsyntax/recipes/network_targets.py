"""What a network is trained to say: the user's labels, or what a better network believes."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress

import torch
from torch import Tensor

from ..analysers.heads import given_heads
from ..analysers.parser import Parser
from ..analysers.teacher import Reading
from ..corpus import Sentence
from ..corpus.labels import has_relations
from ..corpus.punctuation import is_punctuation
from ..corpus.ud_relations import are_ud_relations
from ..structs.eisner import best_heads
from ..transfer.fine_tuning import Targets
from ..transfer.positions import Positions


def beliefs_as_targets(reading: Reading) -> Targets:
    """Return a network's distributions over tags and relations, with its best trees."""
    tokens = reading.tokens
    heads = torch.zeros(len(tokens.classes), dtype=torch.long)
    for same_length in tokens.by_length():
        arcs = reading.select(same_length).arcs().exp()
        heads[tokens.words_of(same_length)] = best_heads(arcs, tokens.lengths[same_length]).ravel()
    relations = reading.relations(Positions(tokens.lengths).offsets(heads))
    return Targets(reading.tags().exp(), heads, relations.exp())


def relation_names(labelled: Sequence[Sentence], known: Sequence[str]) -> list[str]:
    """Return the labelled relations. If they are UD's, the `known` ones come with them."""
    if not has_relations(labelled):
        return list(known)
    names = {name for sentence in labelled for name in _relations_of(sentence) if name}
    if are_ud_relations(names) and are_ud_relations(known):
        names.update(known)
    return sorted(names)


def commonest_relations(labelled: Sequence[Sentence]) -> tuple[str, str]:
    """Return the relation of most labelled roots, and that of most other marks, or else UD's."""
    of_roots, of_marks = Counter[str](), Counter[str]()
    for sentence in labelled:
        for word, head, name in zip(sentence, sentence.heads, _relations_of(sentence), strict=True):
            if name and head == 0:
                of_roots[name] += 1
            elif name and is_punctuation(word):
                of_marks[name] += 1
    root = max(of_roots, key=of_roots.__getitem__, default="root")
    return root, max(of_marks, key=of_marks.__getitem__, default="punct")


def labels_as_targets(labelled: Sequence[Sentence], is_word: Tensor, reading: Reading) -> Targets:
    """Return the labels of the sentences' words, whose tags are in XPOS.

    A kind of label that the sentences lack altogether is filled in with the network's own
    beliefs, so that learning the other kinds does not undo what it knows.

    Args:
        labelled: The sentences.
        is_word: [N], false for their punctuation.
        reading: The network's reading of their words.
    """
    network, lengths = reading.network, reading.tokens.lengths
    positions = Positions(lengths)
    heads = given_heads(labelled, is_word)
    heads[positions.sentence_length > Parser.longest] = -1

    tags = list(compress(chain.from_iterable(s.xpos for s in labelled), is_word.tolist()))
    tag_targets = _one_hot(tags, network.tags) if any(tags) else reading.tags().exp()
    if has_relations(labelled):
        relations = compress(chain.from_iterable(map(_relations_of, labelled)), is_word.tolist())
        relation_targets = _one_hot(list(relations), network.relations)
    else:
        relation_targets = reading.relations(positions.offsets(heads)).exp()
    return Targets(tag_targets, heads, relation_targets * (heads >= 0)[:, None])


def _relations_of(sentence: Sentence) -> list[str | None]:
    """Return the relations of the words that have a head, unless they are mere placeholders."""
    if not has_relations([sentence]):
        return [None] * len(sentence)
    pairs = zip(sentence.heads, sentence.relations, strict=True)
    return [None if head is None else relation for head, relation in pairs]


def _one_hot(labels: Sequence[str | None], names: Sequence[str]) -> Tensor:
    """Return [labels, names], with a row of zeros for a missing label."""
    rows = [[label == name for name in names] for label in labels]
    return torch.tensor(rows, dtype=torch.float32).view(-1, len(names))

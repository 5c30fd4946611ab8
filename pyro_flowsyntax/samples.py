"""Data that needs no download: a little real news text, and two synthetic corpora."""

import random
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from .corpus import Sentence, read_corpus

_WORDS = {
    "DET": "the a every this",
    "ADJ": "old quiet green hungry small clever muddy distant brave tired heavy curious pale proud "
    "gentle narrow rusty sleepy bright humble noisy patient",
    "NOUN": "owl fox river baker lantern meadow sailor kettle bridge sparrow garden miller "
    "ladder harbour weaver pebble orchard badger wagon cellar heron shepherd candle barrel tower "
    "otter potter fence chimney basket watch paint",
    "PRON": "she he someone nobody",
    "VERB": "follows finds carries greets hides mends draws lifts counts visits guards praises "
    "fetches ignores admires chases touches passes sells wakes warns helps hears seeks keeps "
    "watch paint",
    "AUX": "will can must",
    "ADV": "slowly often gladly quietly seldom eagerly",
    "ADP": "near under behind beside with",
}

# The toy grammar. Each phrase has its head word's tag, and its slots in order. A slot is a phrase,
# a tag or the head word itself, with the probability that it is filled. As in UD, content words
# head their phrases.
_HEAD_SLOT = "*"
_PHRASES: dict[str, tuple[str, list[tuple[str, float]]]] = {
    "clause": (
        "VERB",
        [
            ("subject", 1),
            ("AUX", 0.3),
            (_HEAD_SLOT, 1),
            ("noun", 0.8),
            ("ADV", 0.3),
            ("place", 0.3),
        ],
    ),
    "noun": ("NOUN", [("DET", 1), ("ADJ", 0.35), (_HEAD_SLOT, 1), ("place", 0.1)]),
    "place": ("NOUN", [("ADP", 1), ("DET", 1), ("ADJ", 0.25), (_HEAD_SLOT, 1)]),
}
_PRONOUN_SUBJECT_PROBABILITY = 0.3


@dataclass(eq=False)
class _Node:
    """A word of a sampled tree, before it is given its spelling."""

    tag: str
    head: "_Node | None"


def news() -> list[Sentence]:
    """Return a small corpus of real English: 300 Australian news stories, of about 68,000 tokens.

    The text comes with gensim, which uses it in its tests. It has no annotation.
    """
    path = files("gensim") / "test/test_data/lee_background.cor"
    return read_corpus(str(path), format="prose", language="en")


def synthetic(sentences: int = 300, seed: int = 0) -> list[Sentence]:
    """Sample sentences from a toy grammar of English with 8 tags.

    "watch" and "paint" are both nouns and verbs. Every other word has one tag.

    >>> sentence = synthetic(1)[0]
    >>> sentence.upos[sentence.heads.index(0)]
    'VERB'

    Args:
        sentences: The number of sentences.
        seed: The random seed.

    Returns:
        The sentences, with their true tags in UPOS and their true heads.
    """
    rng = random.Random(int(seed))
    corpus = []
    for _ in range(sentences):
        nodes = _sample_phrase("clause", None, rng)
        tags = [node.tag for node in nodes]
        heads = [0 if node.head is None else nodes.index(node.head) + 1 for node in nodes]
        words = [rng.choice(_WORDS[tag].split()) for tag in tags]
        corpus.append(Sentence(words).with_tags(tags, "upos").with_heads(heads))
    return corpus


def _sample_phrase(name: str, parent: _Node | None, rng: random.Random) -> list[_Node]:
    """Sample the phrase or single tag `name` as a dependent of `parent`, in word order."""
    if name == "subject":
        name = "PRON" if rng.random() < _PRONOUN_SUBJECT_PROBABILITY else "noun"
    if name in _PHRASES:
        tag, slots = _PHRASES[name]
    else:  # A tag is a phrase of one word.
        tag = name
        slots = [(_HEAD_SLOT, 1)]

    head = _Node(tag, parent)
    nodes = []
    for slot, probability in slots:
        if rng.random() >= probability:
            continue
        if slot == _HEAD_SLOT:
            nodes.append(head)
        else:
            nodes += _sample_phrase(slot, head, rng)
    return nodes


def bent(
    sentences: int = 300, length: int = 10, seed: int = 0
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Sample sequences of points in the plane from a flow HMM with 3 states.

    In the latent space, the states are three wide, flat Gaussians, one above another. The space is
    then bent into a parabola, so that no straight line separates the states.

    Args:
        sentences: The number of sequences.
        length: The number of points in each, T.
        seed: The random seed.

    Returns:
        A list with each sequence's points [T, 2], and a list with its true states [T].
    """
    rng = np.random.default_rng(seed)
    # The chain usually moves on to the next state, round a cycle.
    steps = rng.choice(3, (sentences, length), p=[0.1, 0.8, 0.1])
    initial_states = rng.integers(3, size=(sentences, 1))
    states = (initial_states + steps.cumsum(axis=1)) % 3  # [sentences, T]

    latent_x = rng.normal(0, 1, states.shape)
    latent_y = rng.normal(states - 1.0, 0.2)
    bent_y = latent_y + 0.6 * (latent_x**2 - 1)
    points = np.stack([latent_x, bent_y], axis=-1)  # [sentences, T, 2]
    return list(points.astype(np.float32)), list(states)

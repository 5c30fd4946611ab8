"""Moving the shipped network towards a related language, with that language's treebank."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..analysers.featuriser import Featuriser
from ..analysers.teacher import NetworkFeaturiser, NetworkInput, Reading
from ..corpus import UD_TAGS, Sentence
from ..corpus.heads import check_heads
from ..corpus.labels import has_tags
from ..corpus.ud_relations import without_subtype
from ..errors import InputError
from ..training.tag_start import HMMStart, fit_and_merge
from ..transfer.fine_tuning import FineTuning, fine_tune, interpolated
from ..transfer.fitted_network import FittedNetwork, shipped_weights
from ..transfer.labels import RELATIONS, TAGS
from ..transfer.positions import Positions
from ..transfer.syntax_network import Weights
from ..vectors.casing import usually_lower_case
from ..vectors.folding import word_counts
from .network_targets import LONGEST_PIECE, beliefs_as_targets, labels_as_targets
from .setup import Setup
from .word_vectors import VectorSettings, make_lexicon

MOST_WORDS = 30_000  # of the treebank, that the network reads
FEWEST_TYPES = 500  # With fewer distinct words, its statistics would mean little.
_CLASSES = 45
_FINE_TUNING = FineTuning(steps=150, batch_words=200)
_NEAR, _FAR = 0.18, 0.35  # total variation distances between two languages' kinds of arc
_MOST_CHANGED = 0.08  # of the heads; a close relative changes about this many


def read_related(related: object) -> list[Sentence]:
    """Return the treebank's sentences with their UPOS in XPOS, and with UD's relations alone."""
    sentences = list(related)  # type: ignore[call-overload]
    if not all(isinstance(sentence, Sentence) for sentence in sentences):
        raise InputError("`related` takes sentences from `read_corpus`")
    result = []
    for number, sentence in enumerate(sentences):
        check_heads(sentence, number)
        tags = sentence.upos if any(sentence.upos) else sentence.xpos
        relations = [without_subtype(relation or "") for relation in sentence.relations]
        # Heads under other relations follow other conventions, as in SUD.
        follows_ud = set(relations) <= {*RELATIONS, "root", "punct", ""}
        known = Sentence(sentence).with_tags([tag if tag in UD_TAGS else None for tag in tags])
        if follows_ud and any(relations):
            known = known.with_heads(sentence.heads, [name or None for name in relations])
        result.append(known)
    if not has_tags(result):
        raise InputError("the `related` treebank needs UD's tags, and has none")
    return result


def moved_towards_relative(
    network: FittedNetwork,
    text: NetworkInput,
    treebank: Sequence[Sentence],
    share: float,
    setup: Setup,
) -> FittedNetwork:
    """Return the network with the shipped weights, moved towards those that fit the treebank.

    The network reads no words, only their statistics. So the treebank gets word vectors, classes
    and statistics of its own, as any text does. It draws from torch's global random generator.

    Args:
        network: The network of the user's language. An earlier treebank leaves no trace in it.
        text: A sample of that language.
        treebank: Sentences from `read_related`.
        share: How far the weights may move. They move less if the two languages seem to differ,
            or if that would change many heads.
        setup: The run's seed and messages.
    """

    def with_weights(weights: Weights) -> FittedNetwork:
        return replace(network, weights=weights | {"read_vectors": network.weights["read_vectors"]})

    shipped = shipped_weights("statistics")
    short = [sentence for sentence in treebank if len(sentence) <= LONGEST_PIECE]
    sample = short[:: math.ceil(sum(map(len, short)) / MOST_WORDS) or 1]
    if len(word_counts(sample)) < FEWEST_TYPES:
        setup.say("the related treebank is too small to teach grammar, so only its words are used")
        return with_weights(shipped)
    inputs = _network_input(sample, setup)
    reading = Reading.of(FittedNetwork.fit(inputs.tokens, _CLASSES, device=network.device), inputs)
    before = Reading.of(with_weights(shipped), text)
    distance = float((_kinds_of_arc(before) - _kinds_of_arc(reading)).abs().sum() / 2)
    if distance >= _FAR:
        setup.say("the related language's grammar seems too different, so only its words are used")
        return with_weights(shipped)

    setup.say(f"training the network on {len(sample):,} sentences of the related language")
    _, targets = labels_as_targets(sample, inputs.is_word, reading, TAGS)
    trained, _ = fine_tune(reading.network, inputs.tokens, inputs.vectors, targets, _FINE_TUNING)

    def moved(share: float) -> FittedNetwork:
        return with_weights(interpolated(shipped, trained.weights, share))

    changed = float((_heads(Reading.of(moved(share), text)) != _heads(before)).float().mean())
    closeness = min((_FAR - distance) / (_FAR - _NEAR), 1)
    return moved(share * closeness * _MOST_CHANGED / max(changed, _MOST_CHANGED))


def _network_input(sentences: Sequence[Sentence], setup: Setup) -> NetworkInput:
    # The checkpoint of the vectors is the user's own text's.
    options = replace(setup.options, checkpoints=None, resume=False, progress=False)
    lexicon = make_lexicon(
        VectorSettings(),
        sentences,
        (),
        replace(setup, options=options),
        keep_all_columns=False,
        one_number=False,
        standardise=True,
    )
    words = Featuriser(lexicon=lexicon).look_up(sentences)
    classifier, _ = fit_and_merge(words, _CLASSES, HMMStart())
    lower_case = frozenset(usually_lower_case(sentences))
    return NetworkFeaturiser(classifier=classifier.eval(), lower_case=lower_case)(sentences, words)


def _heads(reading: Reading) -> Tensor:
    return beliefs_as_targets(reading.in_pieces(LONGEST_PIECE)).heads


def _kinds_of_arc(reading: Reading) -> Tensor:
    """Return the share [2 sides, dependent's tag, head's tag] of each kind of predicted arc."""
    pieces = reading.in_pieces(LONGEST_PIECE)
    offsets = Positions(pieces.tokens.lengths).offsets(_heads(pieces))
    tags = pieces.tags().exp()
    head_tags = tags[torch.arange(len(tags)) + offsets]
    counts = torch.stack([tags[side].T @ head_tags[side] for side in (offsets > 0, offsets < 0)])
    return counts / counts.sum().clamp(min=1)

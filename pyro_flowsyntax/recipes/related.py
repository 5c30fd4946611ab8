"""Moving the shipped network towards a related language, with that language's treebank."""

import math
from collections.abc import Sequence
from dataclasses import replace

from ..analysers.featuriser import Featuriser
from ..analysers.teacher import NetworkFeaturiser, Reading
from ..corpus import UD_TAGS, Sentence
from ..corpus.heads import check_heads
from ..corpus.labels import has_tags
from ..corpus.ud_relations import without_subtype
from ..errors import InputError
from ..training.tag_start import HMMStart, fit_and_merge
from ..transfer.fine_tuning import FineTuning, fine_tune
from ..transfer.fitted_network import FittedNetwork
from ..transfer.labels import RELATIONS, TAGS
from ..transfer.syntax_network import Weights
from ..vectors.casing import usually_lower_case
from ..vectors.folding import word_counts
from .network_targets import labels_as_targets
from .setup import Setup
from .word_vectors import VectorSettings, make_lexicon

MOST_WORDS = 30_000  # of the treebank, that the network reads
FEWEST_TYPES = 500  # With fewer distinct words, its statistics would mean little.
_CLASSES = 45
_FINE_TUNING = FineTuning(steps=150, batch_words=200)
_LONGEST = 100  # words in a sentence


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


def weights_for_relative(
    treebank: Sequence[Sentence], share: float, setup: Setup
) -> Weights | None:
    """Return the shipped network's weights after training on the treebank, if it is large enough.

    The network reads no words, only their statistics. So the treebank gets word vectors, classes
    and statistics of its own, as any text does. It draws from torch's global random generator.

    Args:
        treebank: Sentences from `read_related`.
        share: How far the weights move from the shipped ones towards the trained ones.
        setup: The run's seed and messages.
    """
    short = [sentence for sentence in treebank if len(sentence) <= _LONGEST]
    sample = short[:: math.ceil(sum(map(len, short)) / MOST_WORDS) or 1]
    if len(word_counts(sample)) < FEWEST_TYPES:
        return None
    setup.say(f"training the network on {len(sample):,} sentences of the related language")
    # The checkpoint of the vectors is the user's own text's.
    quiet = replace(
        setup, options=replace(setup.options, checkpoints=None, resume=False, progress=False)
    )
    lexicon = make_lexicon(
        VectorSettings(),
        sample,
        (),
        quiet,
        keep_all_columns=False,
        one_number=False,
        standardise=True,
    )
    words = Featuriser(lexicon=lexicon).look_up(sample)
    classifier, _ = fit_and_merge(words, _CLASSES, HMMStart())
    lower_case = frozenset(usually_lower_case(sample))
    inputs = NetworkFeaturiser(classifier=classifier.eval(), lower_case=lower_case)(sample, words)

    network = FittedNetwork.fit(inputs.tokens, _CLASSES)
    _, targets = labels_as_targets(sample, inputs.is_word, Reading.of(network, inputs), TAGS)
    settings = replace(_FINE_TUNING, share=share)
    network, _ = fine_tune(network, inputs.tokens, inputs.vectors, targets, settings)
    return network.weights

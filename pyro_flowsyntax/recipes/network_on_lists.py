"""Training a network on a list of words, so that the listed words teach it about the others.

Its own trees are the targets for heads and relations, so it keeps what it knows of those. Both
functions draw from torch's global random generator.
"""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress

import torch
from torch import Tensor

from ..analysers.tagger import Tagger
from ..analysers.teacher import NetworkInput, Reading, Teacher
from ..corpus import Sentence
from ..corpus.labels import has_tags
from ..corpus.word_list import exact_form
from ..transfer.fine_tuning import FineTuning, fine_tune
from .network_input import input_for, reading_word_vectors
from .network_targets import LONGEST_PIECE, beliefs_as_targets, labels_as_targets
from .run import Run
from .word_lists import word_list_scorer

_SAMPLE_WORDS = 20_000
_FINE_TUNING = FineTuning(
    steps=100, batch_words=200, feature_dropout=0.1, vector_dropout=0.3, share=0.7
)
_WORDS_THAT_HALVE_NAMES = 80  # With more labels, the classes' mistakes would only hold them back.
_FEW_TOKENS = 0.005
_EVENNESS = 0.7  # At 1 each listed word has the same weight, and at 0 each of its tokens.
_MOST_WEIGHT = 20.0
_UNLISTED_WEIGHT = 0.2  # of a token whose target is only the network's own belief


def with_dictionary_learned(teacher: Teacher, run: Run, tagger: Tagger) -> Teacher:
    """Return the teacher after training on its own beliefs, as the dictionary corrects them."""
    run.setup.say("training the network on the dictionary")
    teacher = reading_word_vectors(teacher, tagger)
    text, inputs, reading = _read_sample(teacher, run, tagger)
    words = Sentence(compress(chain.from_iterable(text), inputs.is_word.tolist()))
    entries, names, beliefs = run.word_lists["dictionary"], teacher.network.tags, reading.tags()
    scorer = word_list_scorer("dictionary", entries, names, [words], beliefs.exp(), run.labelled)
    scores = scorer.scores([words])  # [W, tags]
    is_listed = (scores < 0).any(1)
    if is_listed.float().mean() < _FEW_TOKENS:
        warnings.warn(
            "hardly any word of the text is in the `dictionary`; check that it lists the words "
            "as the text spells them",
            stacklevel=2,
        )
    if not is_listed.any():
        return teacher
    tags = _token_weights(words, is_listed)[:, None] * (beliefs + scores).softmax(-1)
    targets = beliefs_as_targets(reading)._replace(tags=tags)
    network, _ = fine_tune(teacher.network, reading.tokens, inputs.vectors, targets, _FINE_TUNING)
    listed_words = set(compress(words, is_listed.tolist()))
    return teacher.after_learning(network, tags=len(listed_words), heads=0)


def with_names_learned(teacher: Teacher, run: Run, tagger: Tagger) -> Teacher:
    """Return the teacher after training on the name of each word's usual class.

    The labelled sentences then refine that, and a tag that they lack is still known.
    """
    names = sorted(set(tagger.names))
    by_weight = sorted(run.word_lists["classes"], key=lambda entry: entry.weight)
    name_of = {entry.word: entry.tag for entry in by_weight if entry.tag in names}
    teacher = reading_word_vectors(teacher, tagger)
    text, inputs, reading = _read_sample(teacher, run, tagger)
    named = [Sentence(s).with_tags([name_of.get(exact_form(word)) for word in s]) for s in text]
    if not has_tags(named):
        return teacher  # The labels have another tag set.
    run.setup.say("training the network on the names of the classes")
    network, of_names = labels_as_targets(named, inputs.is_word, reading, names)
    targets = beliefs_as_targets(reading)._replace(tags=of_names.tags)
    labelled_words = sum(tag is not None for sentence in run.labelled for tag in sentence.xpos)
    share = _FINE_TUNING.share / (1 + (labelled_words / _WORDS_THAT_HALVE_NAMES) ** 2)
    settings = replace(_FINE_TUNING, share=share)
    network, _ = fine_tune(network, reading.tokens, inputs.vectors, targets, settings)
    return teacher.after_learning(network, tags=0, heads=0)


def _read_sample(
    teacher: Teacher, run: Run, tagger: Tagger
) -> tuple[Sequence[Sentence], NetworkInput, Reading]:
    text = tagger.featuriser.with_case_restored(run.sample(_SAMPLE_WORDS))
    inputs = input_for(teacher.featuriser, text, tagger)
    return text, inputs, Reading.of(teacher.network, inputs).in_pieces(LONGEST_PIECE)


def _token_weights(words: Sequence[str], is_listed: Tensor) -> Tensor:
    """Return weights [W] that favour the rare listed words, which the unlisted ones are like."""
    counts = Counter(words)
    weights = torch.tensor([float(counts[word]) for word in words]) ** -_EVENNESS
    weights = (weights / weights[is_listed].mean()).clamp(max=_MOST_WEIGHT)
    return weights.where(is_listed, _UNLISTED_WEIGHT)

"""Giving a network the sentences of a tagger's language."""

from collections.abc import Sequence
from dataclasses import replace

from ..analysers.tagger import Tagger
from ..analysers.teacher import NetworkFeaturiser, NetworkInput, Teacher
from ..corpus import Sentence
from ..transfer.fine_tuning import reading_more
from .model_settings import shape_of


def reading_word_vectors(teacher: Teacher, tagger: Tagger) -> Teacher:
    """Return a teacher whose network can learn from the language's own word vectors."""
    if teacher.featuriser.reads_word_vectors:
        return teacher
    featuriser = replace(teacher.featuriser, reads_word_vectors=True)
    [dimensions] = shape_of(tagger.model).word
    network = reading_more(teacher.network, dimensions)
    return replace(teacher, featuriser=featuriser, network=network)


def input_for(
    featuriser: NetworkFeaturiser, sentences: Sequence[Sentence], tagger: Tagger
) -> NetworkInput:
    sentences = tagger.featuriser.with_case_restored(sentences)
    return featuriser(sentences, tagger.featuriser.look_up(sentences), tagger.model.device)

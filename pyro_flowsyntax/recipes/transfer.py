"""The stage that fits a network from other languages to the user's text and labels."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import ClassVar

import torch

from ..analysers.tagger import Tagger
from ..analysers.teacher import NetworkFeaturiser, Reading, Teacher
from ..corpus.punctuation import is_punctuation
from ..corpus.stored import chained
from ..corpus.word_list import tags_in
from ..models.architecture import architecture_of
from ..models.structured import TagModel
from ..training.isolation import isolated, restoring_random_state
from ..training.tag_start import HMMStart, fit_and_merge
from ..transfer.fine_tuning import FineTuning, fine_tune
from ..transfer.fitted_network import FittedNetwork, shipped_weights
from ..transfer.word_order import WordOrder
from ..vectors.casing import usually_lower_case
from ..vectors.contextual import ContextualVectors, EncoderName
from ..vectors.text import Text
from .encoders import knows_the_language, xlm_r_named_by
from .network_input import input_for, reading_word_vectors
from .network_on_lists import with_dictionary_learned, with_names_learned
from .network_targets import (
    LONGEST_PIECE,
    beliefs_as_targets,
    error_rate,
    labels_as_targets,
)
from .options import FilePath, word_order_facts
from .related import moved_towards_relative
from .run import Run
from .setup import Stream
from .validation import NonNegative, Positive, Share, Validated
from .word_lists import class_names_of, list_of_named_classes

_CLASSES = 45
_FEWEST_CLASSES, _MOST_CLASSES = 28, 64  # that the networks were trained with
_STATISTICS_WORDS = 1_000_000
_SMALL_SAMPLE_WORDS = 5000
_DISTILLATION = FineTuning(
    steps=400, batch_words=400, learning_rate=0.004, feature_dropout=0.1, vector_dropout=0.2
)


@dataclass(frozen=True, kw_only=True)
class Transfer(Validated):
    """Fits a network from other languages' treebanks to this text, and trains it on any labels.

    The network becomes the run's `teacher`.
    """

    contextual: bool | None = None
    pretrained: FilePath | None = None  # If it is XLM-R, the contextual network is distilled.
    trust_pickle: bool = False
    word_order: str | Sequence[str] = ()
    passes: NonNegative = 4.0  # over a small text, in distillation
    pace: NonNegative = 3.0  # the steps on labels, over the square root of their number of words
    caution: Positive = 25.0  # With this much evidence, the weights move half-way to the labels.
    related_share: Share = 0.35  # the most that they move towards a related language's treebank

    always_runs: ClassVar = True

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "word_order", word_order_facts(self.word_order))

    def __call__(self, run: Run) -> Run:
        tagger, _ = run.analyser_and_data(Tagger)
        if all(map(is_punctuation, chain.from_iterable(run.sample(_SMALL_SAMPLE_WORDS)))):
            return run  # A network reads only words.
        tagger.model.to(run.setup.device)  # An encoder runs where the tagger's model is.
        with isolated(run.setup.seed_for(Stream.TRANSFER)):
            teacher = self._earlier_teacher(run, tagger)
            if teacher is None:
                teacher, run = self._new_teacher(run, tagger)
            if run.related and teacher.kind == "statistics":
                teacher = self._with_related_learned(teacher, run, tagger)
            if run.labelled and isinstance(run.init, Tagger) and class_names_of(run.init):
                classes = list_of_named_classes(run.init, run.sample())
                run = replace(run, word_lists={**run.word_lists, "classes": classes})
            if run.labelled and run.word_lists.get("classes"):
                teacher = with_names_learned(teacher, run, tagger)
            if run.all_labelled:
                teacher = self._with_labels_learned(teacher, run, tagger)
                run = replace(run, distilled=None)  # The teacher now knows better.
            keeps_labelled_tags = tagger.teacher is not None and not run.labelled
            if tags_in(run.word_lists.get("dictionary", ())) and not keeps_labelled_tags:
                teacher = with_dictionary_learned(teacher, run, tagger)
                run = replace(run, distilled=None)
        report_word_order(teacher.network.order, run)
        return replace(run, teacher=teacher)

    def _earlier_teacher(self, run: Run, tagger: Tagger) -> Teacher | None:
        """Return the teacher of the `init` tagger, unless this run asks for another kind."""
        taught = run.init.taught if isinstance(run.init, Tagger) else None
        if taught is None or taught.teacher is None:
            return None
        if run.init and tagger.lexicon is not run.init.lexicon:
            return None  # It reads the old word vectors.
        teacher = taught.teacher
        if self.contextual and teacher.kind != "contextual":
            return None
        keeps_labelled_tags = not run.labelled and taught is run.init
        if not keeps_labelled_tags:
            teacher = teacher.without_labels()
        return teacher.on_device(run.setup.device).with_word_order(self.word_order)

    def _new_teacher(self, run: Run, tagger: Tagger) -> tuple[Teacher, Run]:
        """Return the teacher, and the run with the reading of a better network if there was one."""
        lower_case = frozenset(usually_lower_case(chained(run.sentences, run.text)))
        device = run.setup.device
        classifier = _classifier(run, tagger).to(device)
        featuriser = NetworkFeaturiser(classifier=classifier, lower_case=lower_case)
        tokens = input_for(featuriser, run.sample(_STATISTICS_WORDS), tagger).tokens
        states = len(classifier.prior.initial)
        network = FittedNetwork.fit(tokens, states, self.word_order, device)
        network = _with_earlier_weights(self._in_earlier_order(network, run), run)
        teacher = Teacher(featuriser, network)

        encoder = xlm_r_named_by(self.contextual, self.pretrained, self.trust_pickle, device)
        if encoder is None or not knows_the_language(encoder, run):
            return teacher, run
        expert, reading = self._contextual_teacher(teacher, encoder, run, tagger)
        if self.contextual:
            return expert, run
        student = self._distilled(teacher, expert, reading, run, tagger)
        return student, replace(run, distilled=reading)

    def _contextual_teacher(
        self, plain: Teacher, encoder: EncoderName, run: Run, tagger: Tagger
    ) -> tuple[Teacher, Reading]:
        """Return the teacher that reads the encoder's vectors too, and its reading of the text."""
        weights, text = shipped_weights("contextual"), run.sample()
        projection = weights.pop("projection").float().numpy()
        del weights["probe"]
        vectors = ContextualVectors.fit(
            encoder, projection, Text.index(text), self.trust_pickle, run.setup.device
        )
        featuriser = replace(plain.featuriser, contextual=vectors)
        inputs = input_for(featuriser, text, tagger)
        network = replace(plain.network, weights=weights)
        network = network.with_estimated_order(inputs.tokens, inputs.vectors)
        network = self._in_earlier_order(network, run)
        return Teacher(featuriser, network, "contextual"), Reading.of(network, inputs)

    def _in_earlier_order(self, network: FittedNetwork, run: Run) -> FittedNetwork:
        """Return the network with the word order of the `init` model, which the user has seen."""
        if run.word_order is None:
            return network
        return replace(network, order=run.word_order.with_stated(self.word_order))

    def _distilled(
        self, plain: Teacher, expert: Teacher, reading: Reading, run: Run, tagger: Tagger
    ) -> Teacher:
        """Return the teacher that needs no encoder, trained to answer as the expert does."""
        run.setup.say("teaching a network that needs no encoder")
        student = reading_word_vectors(plain, tagger)
        network = replace(student.network, order=expert.network.order)
        inputs = input_for(student.featuriser, run.sample(), tagger)
        pieces = reading.in_pieces(LONGEST_PIECE)
        steps = math.ceil(self.passes * len(pieces.encoded) / _DISTILLATION.batch_words)
        settings = replace(_DISTILLATION, steps=min(steps, _DISTILLATION.steps))
        targets = beliefs_as_targets(pieces)
        network, _ = fine_tune(network, pieces.tokens, inputs.vectors, targets, settings)
        return Teacher(student.featuriser, network, "distilled")

    def _with_related_learned(self, teacher: Teacher, run: Run, tagger: Tagger) -> Teacher:
        text = input_for(teacher.featuriser, run.sample(_SMALL_SAMPLE_WORDS), tagger)
        share = self.related_share
        with restoring_random_state():  # A treebank that is of no use then changes nothing.
            network = moved_towards_relative(teacher.network, text, run.related, share, run.setup)
        return replace(teacher, network=network)

    def _with_labels_learned(self, teacher: Teacher, run: Run, tagger: Tagger) -> Teacher:
        labelled = run.all_labelled
        run.setup.say(f"training the network on {len(labelled):,} labelled sentences")
        teacher = reading_word_vectors(teacher, tagger)
        inputs = input_for(teacher.featuriser, labelled, tagger)
        reading, tags = Reading.of(teacher.network, inputs), sorted(set(tagger.names))
        network, targets = labels_as_targets(labelled, inputs.is_word, reading, tags)
        # A network that is nearly right has little to gain from a few labels, and much to forget.
        words = len(inputs.vectors)
        evidence = words * error_rate(labelled, replace(reading, network=network), targets) ** 2
        settings = FineTuning(
            steps=math.ceil(self.pace * math.sqrt(words)),
            share=evidence / (evidence + self.caution),
        )
        network, history = fine_tune(network, inputs.tokens, inputs.vectors, targets, settings)
        tagger.history["network"] = history
        tagged_words = sum(tag is not None for s in labelled for tag in s.xpos)
        return teacher.after_learning(network, tagged_words, int((targets.heads >= 0).sum()))


def _with_earlier_weights(network: FittedNetwork, run: Run) -> FittedNetwork:
    """Return the network with what that of the `init` tagger learned from a related treebank."""
    taught = run.init.taught if isinstance(run.init, Tagger) else None
    if taught is None or taught.teacher is None or taught.teacher.kind != "statistics":
        return network
    weights = taught.teacher.without_labels().network.weights
    return replace(network, weights=weights | {"read_vectors": network.weights["read_vectors"]})


def _classifier(run: Run, tagger: Tagger) -> TagModel:
    """Return an HMM whose classes were induced without labels: the tagger's own, if it suits."""
    has_suitable_size = _FEWEST_CLASSES <= len(tagger.names) <= _MOST_CLASSES
    is_unsupervised = not run.labelled and not tagger.label_record.fingerprints
    if is_unsupervised and has_suitable_size and architecture_of(tagger.model):
        return copy.deepcopy(tagger.model)
    words = tagger.featuriser.look_up(run.sample()).in_pieces(Tagger.longest)
    words = replace(words, values=words.values.to(torch.float32))
    states = max(min(_CLASSES, len(words.values) // 4), 2)
    model, _ = fit_and_merge(words, states, HMMStart())
    return model.eval()


def report_word_order(order: WordOrder, run: Run) -> None:
    if order.probable:
        run.setup.say(
            f"the word order seems to be {', '.join(order.probable)}; if you know it, give a "
            "parser the facts with `word_order`"
        )

"""The stage in which the network teaches the language's own flow HMM."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from torch import Tensor

from ..analysers.tag_scorers import TagScorer
from ..analysers.tagger import Tagger
from ..corpus import Sentence
from ..errors import InputError
from ..models.architecture import architecture_of
from ..models.structured import TagModel
from ..models.tensors import device_and_dtype
from ..training.isolation import isolated
from ..training.soft_labels import SoftSchedule, initialise_from_soft_labels, train_on_soft_labels
from ..transfer.labels import TAGS
from .default_calibration import default_calibration
from .run import Run
from .setup import Stream
from .validation import NonNegative, Positive, PositiveCount, Validated
from .word_lists import word_list_scorer

_SMOOTHING = 0.02  # of the probabilities of an HMM that has seen only the labelled sentences


@dataclass(frozen=True, kw_only=True)
class Teach(Validated):
    """Trains a flow HMM on the network's soft labels for the text. The two then tag together.

    Without labels, that HMM is a second one over UD's tags, and the classes stay as they are.
    """

    rounds: PositiveCount = 1  # In each later one, the labels are those of the two together.
    passes: NonNegative = 6.0  # over a small text; `schedule` limits the steps on a large one
    trust: NonNegative = 0.5  # the power of the HMM that learned the labels, in the first labels
    strength: Positive = 0.7  # the power of the network's beliefs, when the two tag together
    with_flow: bool = True  # whether a second HMM has a flow, if the first has one
    schedule: SoftSchedule = SoftSchedule()

    always_runs: ClassVar = True

    def __call__(self, run: Run) -> Run:
        tagger, _ = run.analyser_and_data(Tagger)
        if run.teacher is None:
            return run
        keeps_labelled_tags = tagger.teacher is not None and not run.labelled
        if keeps_labelled_tags:  # Its network has learned something else, such as heads.
            return replace(run, analyser=replace(tagger, teacher=run.teacher))

        run.setup.say("teaching the flow model")
        with isolated(run.setup.seed_for(Stream.TEACHING)):
            student = tagger if run.labelled else _untrained_ud_tagger(tagger, self.with_flow)
        tag_of_state = [run.teacher.network.tags.index(name) for name in student.names]
        teacher = replace(run.teacher, tag_of_state=tag_of_state)
        student = replace(
            student, teacher=teacher, strength=self.strength, ud_tagger=None, scorers=[]
        )
        student.model.to(run.setup.device)
        _, dtype = device_and_dtype(student.model)
        with isolated(run.setup.seed_for(Stream.TEACHING), dtype):
            self._teach(student, run)
        student.model.is_trained = True
        student.calibration = {"tags": default_calibration(teacher, "tags")}
        if not run.labelled:
            student = replace(tagger, ud_tagger=student)
        return replace(run, analyser=student, held_out_states=None)

    def _teach(self, student: Tagger, run: Run) -> None:
        sentences = run.sample()
        features = student.features(sentences, None, None)
        assert features.reading and student.teacher and features.is_word is not None
        assert features.scores is not None
        text = features.words.in_pieces(student.longest)
        log_labels = student.teacher.state_scores(
            run.distilled or features.reading, features.is_word
        )
        if run.labelled:
            from_labels = student.marginals(text).float() + _SMOOTHING / len(student.names)
            log_labels = log_labels + self.trust * from_labels.log()
        student.scorers = _word_list_scorers(student, sentences, log_labels.softmax(-1), run)
        cased = student.featuriser.with_case_restored(sentences)
        of_lists = sum(scorer.scores(cased) for scorer in student.scorers)
        labels = (log_labels + of_lists).softmax(-1)

        steps = math.ceil(self.passes * len(text.rows) / self.schedule.batch_words)
        schedule = replace(self.schedule, steps=min(steps, self.schedule.steps))
        initialise_from_soft_labels(student.model, text, labels, schedule)
        for number in range(self.rounds):
            if number > 0:
                labels = student.marginals(text, features.scores + of_lists).float()
            history = train_on_soft_labels(student.model, text, labels, schedule)
            student.history["soft labels"] = history


def _word_list_scorers(
    student: Tagger, text: Sequence[Sentence], beliefs: Tensor, run: Run
) -> list[TagScorer]:
    """Return a scorer for each list of words, given the beliefs [N, K] about the text's tags."""
    return [
        word_list_scorer(source, entries, student.names, text, beliefs, run.labelled)
        for source, entries in sorted(run.word_lists.items())
    ]


def _untrained_ud_tagger(tagger: Tagger, with_flow: bool) -> Tagger:
    """Return a tagger over UD's tags, with the same words and the same kind of emission."""
    architecture = architecture_of(tagger.model)
    if architecture is None:
        raise InputError("among the `stages`, Teach needs a built-in model")
    if not with_flow:
        architecture = replace(architecture, emission="gaussian", layers=0)
    model = replace(architecture, states=len(TAGS), per_tag=False, learn_variance=False).build()
    assert isinstance(model, TagModel)
    return Tagger(model, tagger.featuriser, list(TAGS), cutting=tagger.cutting)

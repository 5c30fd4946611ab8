"""The tagger: words in, tags out."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, Self

import torch
from torch import Tensor

from ..corpus import UD_TAGS, Sentence
from ..models.devices import module_on
from ..models.markov import ChainPosterior
from ..models.posterior import Posterior
from ..models.structured import StructuredModel, TagModel
from ..state import State, with_prefix, without_prefix
from ..structs.potentials import ChainPotentials
from ..training.data import Dataset
from ..training.densities import viterbi_states
from ..training.isolation import inference
from .analyser import Analyser
from .analyses import Analyses
from .featuriser import Featuriser
from .inputs import Corpus, Known, Vectors, clamp_tags, given_tags_as_known
from .likelihood import without_nan
from .morphology import WORD_LABELLERS, OwnTagLabeller, WordLabeller
from .morphology.writing import Morphology
from .output import write_tags
from .parts import parts_from_state, parts_to_state
from .suggestions import without_suggestions
from .tag_columns import with_corrections_applied
from .tag_scorers import TAG_SCORERS, TagScorer, WordListScorer
from .teacher import Reading, TagFeatures, Teacher
from .upos import Rows, leaves_upos_open, split_known, with_best_states, write_upos

_WORDS_IN_A_BATCH = 8192


@dataclass(eq=False, repr=False)
class Tagger(Analyser[ChainPosterior, TagFeatures]):
    """Gives each word a part-of-speech class. `train_tagger` and `load` return one.

    Attributes:
        ud_tagger: If this one has numbered classes, the tagger that gives UPOS beside them. Set it
            to None to write the classes alone, which is much faster.
        teacher: The network whose beliefs about the tags reweight the model's posterior, if any.
        strength: The power to which those beliefs are raised.
        scorers: What else reweights the posterior beside the teacher, such as a dictionary.
        labellers: What fills the lemmas, the features and a language's own tags. Set it to an
            empty list to write the model's tags alone.
    """

    model: TagModel
    ud_tagger: "Tagger | None" = field(default=None, kw_only=True)
    teacher: Teacher | None = field(default=None, kw_only=True)
    strength: float = field(default=1.0, kw_only=True)
    scorers: list[TagScorer] = field(default_factory=list, kw_only=True)
    labellers: list[WordLabeller] = field(default_factory=list, kw_only=True)

    kind: ClassVar = "tagger"
    model_type: ClassVar = TagModel
    longest: ClassVar = 10_000
    _task: ClassVar = "tagging"
    _word_shape: ClassVar = ()

    def tag(
        self,
        sentences: Corpus,
        *,
        vectors: Vectors = None,
        known: Known = None,
        confidence: bool = False,
        explicit: bool = False,
        split: bool = False,
        keep_labels: bool = False,
    ) -> Analyses:
        """Return the sentences, each with its most probable sequence of tags.

        Args:
            sentences: Lists of words, or one array of vectors for each sentence.
            vectors: One array [T, D] per sentence, if the model was trained on such arrays.
            known: For each sentence, None or a row with a state's number, a tag's name or None
                for each word. Those tags are held fixed. Beside numbered classes, a name may be
                one of UD's tags.
            confidence: Write the probability that each tag is right to MISC. That is the UPOS tag,
                if the model writes one. If the model is `uncalibrated`, it is far too high.
            explicit: Decode with Pyro's `infer_discrete`. It gives the same tags, far more slowly.
            split: Tag a sentence of over 10,000 words in pieces, instead of refusing it.
            keep_labels: Hold fixed the tags that the sentences already have.
        """
        listed, vectors = self._checked_input(sentences, vectors, split)
        if not any(listed):
            return Analyses(listed, show_heads=False)
        known, given_upos = self.split_known(known)
        if keep_labels:
            listed = self.with_corrections_applied(listed)
            known = given_tags_as_known(listed, self.names, known)
            given_upos = [sentence.upos for sentence in listed]
        features = self.features(listed, vectors, known)
        words, scores = features.words, features.scores
        if explicit:
            states = self._best_states_by_pyro(features)
        else:
            states = self.best_states(words, scores)
        is_guess = self._is_guessing(listed) if confidence else None
        probabilities = None
        if is_guess is not None and not self.upos_tagger:
            probabilities = self.confidence_in(states, words, scores)
            probabilities[is_guess] = 1 / len(set(self.names))
        tagged = write_tags(listed, self.names, states, probabilities, keep_labels)
        [analyses] = self._with_other_columns(
            listed, words, [tagged], given_upos, is_guess, keep_labels
        )
        return analyses

    def structures(
        self, sentences: Corpus, *, vectors: Vectors = None, minimum_risk: bool = False
    ) -> list[Tensor]:
        """Return each sentence's most probable z [T, ...], such as a tree, and not only its tags.

        Args:
            sentences: Lists of words, or one array of vectors for each sentence.
            vectors: One array [T, D] per sentence, if the model was trained on such arrays.
            minimum_risk: Return the z with the most correct parts in expectation.
        """
        listed, vectors = self._checked_input(sentences, vectors, split=None)
        if not any(listed):
            return [torch.zeros(0, *self.model.structure.word_shape).long() for _ in listed]
        features = self.features(listed, vectors, None)

        def decode(_: Tensor, posterior: Posterior) -> Tensor:
            without_nan(posterior)
            return posterior.minimum_risk() if minimum_risk else posterior.mode

        z = self._map_batches(features.words, partial(self._posterior, features), decode)
        return list(z.split(features.words.lengths.tolist()))

    def decode(self, sentences: Corpus, z: Tensor, *, vectors: Vectors = None) -> Analyses:
        """Return the sentences with the tags of `z` [B, T, ...], as `posterior` gives it."""
        structure, z = self.model.structure, torch.as_tensor(z)
        if z.shape[2:] == structure.word_shape:
            z = structure.tags_of(z)
        return super().decode(sentences, z, vectors=vectors)

    def with_names(self, names: Mapping[str, str] | Mapping[int, str]) -> Self:
        named = super().with_names(names)
        needs_xpos = not UD_TAGS.issuperset(named.names)
        named.labellers = [
            labeller
            for labeller in self.labellers
            if not (needs_xpos and isinstance(labeller, OwnTagLabeller))
        ]
        return named

    @property
    def writes_upos(self) -> bool:
        """Whether it predicts UPOS. If not, that column of its input is left as it is."""
        return self.upos_tagger is not None or super().writes_upos

    @property
    def uncalibrated(self) -> list[str]:
        """`["tags"]` if the confidence of its tags is not calibrated, or else an empty list."""
        return self.upos_tagger.uncalibrated if self.upos_tagger else super().uncalibrated

    # The rest is for the other parts of this package.

    @property
    def upos_tagger(self) -> "Tagger | None":
        return self.upos_tagger_beside(self.names)

    def upos_tagger_beside(self, names: Sequence[str]) -> "Tagger | None":
        """Return the `ud_tagger`, unless classes with these names leave it nothing to decide."""
        corrects_names = self.ud_tagger and self.ud_tagger.dictionary and UD_TAGS.issuperset(names)
        return self.ud_tagger if leaves_upos_open(names) or corrects_names else None

    @property
    def dictionary(self) -> WordListScorer | None:
        lists = (scorer for scorer in self.scorers if isinstance(scorer, WordListScorer))
        return next((scorer for scorer in lists if scorer.source == "dictionary"), None)

    @property
    def taught(self) -> "Tagger | None":
        """The tagger that has a teacher: this one, or its `ud_tagger`, or none."""
        return self if self.teacher else self.ud_tagger

    @property
    def writes_own_tags(self) -> bool:
        return any(isinstance(labeller, OwnTagLabeller) for labeller in self.labellers)

    @property
    def words_of_text(self) -> Container[str]:
        return self.lexicon.spellings if self.lexicon else ()

    @property
    def morphology(self) -> Morphology:
        """Its labellers of words, ready to write their columns."""
        earlier_names = {new: old for old, new in self.label_record.renamed_tags.items()}
        column = "upos" if self.writes_upos else "xpos"
        return Morphology(self.labellers, self.words_of_text, column, earlier_names)

    def with_corrections_applied(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Return suggested sentences, in which a correction counts for each column of its tags."""
        if self.writes_own_tags:
            return list(map(without_suggestions, sentences))
        return [with_corrections_applied(s, number) for number, s in enumerate(sentences)]

    def on_device(self, device: torch.device) -> Self:
        model = module_on(self.model, device)
        teacher = self.teacher and self.teacher.on_device(device)
        ud_tagger = self.ud_tagger and self.ud_tagger.on_device(device)
        if model is self.model and teacher is self.teacher and ud_tagger is self.ud_tagger:
            return self
        return replace(self, model=model, teacher=teacher, ud_tagger=ud_tagger)

    def split_known(self, known: Known) -> tuple[Known, Rows | None]:
        return split_known(known, self.names) if self.upos_tagger else (known, None)

    def observations(
        self, sentences: Sequence[Sentence], vectors: Vectors, known: Known
    ) -> Dataset:
        return self._look_up(self.featuriser.with_case_restored(sentences), vectors, known)

    def features(
        self, sentences: Sequence[Sentence], vectors: Vectors, known: Known
    ) -> TagFeatures:
        sentences = self.featuriser.with_case_restored(sentences)
        return self.with_reading(sentences, self._look_up(sentences, vectors, known))

    def with_reading(self, sentences: Sequence[Sentence], words: Dataset) -> TagFeatures:
        """Return the features of sentences whose words have been looked up."""
        if self.teacher is None:
            return TagFeatures(words)
        with inference():
            inputs = self.teacher.featuriser(sentences, words, self.model.device)
            reading = Reading.of(self.teacher.network, inputs)
            scores = self.strength * self.teacher.state_scores(reading, inputs.is_word)
        for scorer in self.scorers:
            scores += scorer.scores(sentences)
        return TagFeatures(words, inputs.is_word, reading, scores)

    def best_states(self, words: Dataset, scores: Tensor | None = None) -> Tensor:
        """Return every word's state [N] by the Viterbi algorithm, under any `scores` [N, K] too."""
        pieces = words.in_pieces(self.longest)
        has_fixed_tables = type(self.model) is TagModel and self.model.is_hmm
        if has_fixed_tables and self.model.device.type == "cpu":
            return viterbi_states(self.model, pieces, scores)
        run_model = partial(self._posterior, TagFeatures(pieces, scores=scores))
        tags_of = self.model.structure.tags_of
        return self._map_batches(pieces, run_model, lambda _, z: tags_of(without_nan(z).mode))

    def marginals(self, words: Dataset, scores: Tensor | None = None) -> Tensor:
        """Return every word's distribution over states [N, K]."""
        pieces = words.in_pieces(self.longest)
        run_model = partial(self._posterior, TagFeatures(pieces, scores=scores))
        return self._map_batches(pieces, run_model, lambda _, chain: chain.tag_marginals)

    def confidence_in(self, states: Tensor, words: Dataset, scores: Tensor | None = None) -> Tensor:
        """Return the probability [N] that each of these states has the right name."""
        return self._tag_confidence(self.marginals(words, scores), states)

    def confidence_in_best(self, features: TagFeatures) -> Tensor:
        """Return the probability [N] that each word's state has the right name, once decoded."""
        states = self.best_states(features.words, features.scores)
        return self.confidence_in(states, features.words, features.scores)

    def to_state(self) -> State:
        meta, arrays = super().to_state()
        if self.teacher is not None:
            meta["teacher"], teacher_arrays = self.teacher.to_state()
            meta["strength"] = self.strength
            arrays |= with_prefix("teacher/", teacher_arrays)
        for name, parts in ("scorers", self.scorers), ("labellers", self.labellers):
            meta[name], part_arrays = parts_to_state(name, parts)
            arrays |= part_arrays
        if self.ud_tagger is not None:
            without_words = replace(self.ud_tagger, featuriser=Featuriser(lexicon=None))
            meta["ud_tagger"], ud_arrays = without_words.to_state()
            arrays |= with_prefix("ud_tagger/", ud_arrays)
        return meta, arrays

    @classmethod
    def from_state(
        cls, state: State, model: StructuredModel | None = None, argument: str = "model"
    ) -> Self:
        meta, arrays = state
        fields = cls._fields_from_state(state, model, argument)
        tagger = cls(featuriser=Featuriser.from_state(state), **fields)
        tagger.scorers = parts_from_state("scorers", state, TAG_SCORERS)
        tagger.labellers = parts_from_state("labellers", state, WORD_LABELLERS)
        if "teacher" in meta:
            teacher_state = meta["teacher"], without_prefix("teacher/", arrays)
            tagger.teacher, tagger.strength = Teacher.from_state(teacher_state), meta["strength"]
        if "ud_tagger" in meta:
            ud_state = meta["ud_tagger"], without_prefix("ud_tagger/", arrays)
            tagger.ud_tagger = replace(cls.from_state(ud_state), featuriser=tagger.featuriser)
        return tagger

    def _look_up(self, sentences: Sequence[Sentence], vectors: Vectors, known: Known) -> Dataset:
        words = self.featuriser.look_up(sentences, vectors)
        return self.for_model(clamp_tags(words, known, self.names))

    def _with_other_columns(
        self,
        sentences: Sequence[Sentence],
        words: Dataset,
        taggings: Sequence[list[Sentence]],
        given: Rows | None,
        is_guess: Tensor | None = None,
        keep_labels: bool = False,
    ) -> list[Analyses]:
        """Return each tagging with any UPOS from `write_upos`, and with the labellers' columns.

        The network reads the sentences once, however many taggings they have.
        """
        ud_tagger = self.upos_tagger
        if ud_tagger:
            features = ud_tagger.features(sentences, None, None)
            if len(taggings) > 1:
                features = with_best_states(features, ud_tagger)
            taggings = [
                write_upos(tagged, ud_tagger, features, given, is_guess) for tagged in taggings
            ]
        kept = sentences if keep_labels else None
        return [
            self.as_analyses(self.morphology.write(tagged, words, kept), show_heads=False)
            for tagged in taggings
        ]

    def _best_states_by_pyro(self, features: TagFeatures) -> Tensor:
        pieces = features.words.in_pieces(self.longest)

        def infer_discrete(batch: Tensor) -> Tensor:
            positions, _ = pieces.positions(batch)
            scores = None if features.scores is None else features.scores[positions]
            return self.model.explicit_mode(*pieces.batch(batch, self.model.device), scores)

        return self._map_batches(pieces, infer_discrete, lambda _, states: states)

    def _posterior(self, features: TagFeatures, batch: Tensor) -> ChainPosterior:
        posterior = self._model_posterior(features.words, batch)
        if features.scores is None:
            return posterior
        positions, _ = features.words.positions(batch)
        return posterior.reweight(ChainPotentials(emission=features.scores[positions]))

    def _batches(self, words: Dataset) -> Iterator[Tensor]:
        return words.groups(_WORDS_IN_A_BATCH)

    def _analyses(
        self,
        sentences: Sequence[Sentence],
        features: TagFeatures,
        z: Tensor,
        given_upos: Rows | None = None,
    ) -> list[Analyses]:
        taggings = [write_tags(sentences, self.names, states) for states in z]
        return self._with_other_columns(sentences, features.words, taggings, given_upos)

    def _expected_mistakes(self, sentences: Sequence[Sentence]) -> Tensor:
        tagger = self.upos_tagger or self
        return 1 - tagger.confidence_in_best(tagger.features(sentences, None, None))

    def _analyse_with_confidence(self, sentences: Sequence[Sentence]) -> Analyses:
        return self.tag(sentences, confidence=True, split=True)

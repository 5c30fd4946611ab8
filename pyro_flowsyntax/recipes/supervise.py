"""The stage that learns from labelled sentences, and calibrates confidence by cross-validation."""

import copy
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from ..analysers.analyser import Analyser
from ..analysers.heads import given_heads, projective_part
from ..analysers.labellers import RelationLabeller, TeacherRelations
from ..analysers.parser import Parser
from ..analysers.scorers import (
    ArcScorer,
    LengthPenalty,
    PunctuationClasses,
    RolePreferences,
    Scorer,
    TeacherArcs,
    TrainableArcs,
    reweight,
)
from ..analysers.tagger import Tagger
from ..analysers.tree_features import ParserInput
from ..corpus.labels import has_heads, has_relations, has_tags
from ..models.emissions import GaussianEmission, base_emission
from ..models.priors import DMVPrior
from ..models.structured import StructuredModel, TagModel
from ..models.tensors import device_and_dtype
from ..training.calibration import HeldOutPredictions
from ..training.data import Dataset
from ..training.em import e_step
from ..training.initialisation import initialise_emission, initialise_prior, latent_vectors
from ..training.isolation import isolated
from ..training.supervision import Objective, train_on_labels
from .run import A, Run
from .setup import Stream
from .validation import Count, NonNegative, Positive, PositiveCount, Share, Validated

_FEWEST_SENTENCES = 25  # Fewer sentences still get as many steps as these.


class _LabelledTrees(NamedTuple):
    features: ParserInput  # of the sentences, as if they had no labels
    tagged: Dataset  # their words, each allowed only its given tag
    heads: Tensor | None  # [N] the heads that a projective tree can have


@dataclass(frozen=True, kw_only=True)
class Supervise(Validated):
    """Learns the tags, heads and relations of the labelled sentences.

    training/supervision.py has the objective.
    """

    conditional: Share = 1.0  # the weight of log p(z | x); the generative terms have the rest
    pace: Positive = 6.0  # the number of steps, over the square root of the number of sentences
    sentences: PositiveCount = 16  # in a step
    table_rate: NonNegative = 0.03  # the learning rate of the prior
    mean_rate: NonNegative = 0.03  # of the Gaussians' means
    flow_rate: NonNegative = 0.005
    arc_rate: NonNegative = 0.001  # of an `ArcScorer`'s network
    jitter: NonNegative = 0.5  # as SVI's `noise`
    softening: Positive = 1.5  # divides a new tagger's emission scores, or a new grammar's logits
    beam: PositiveCount = 4  # the tags of each word that a tree considers, beside the given one
    folds: Count = 3  # of the cross-validation; under 2 leaves the model uncalibrated

    always_runs: ClassVar = True  # even after a callback has stopped SVI

    def __call__(self, run: Run) -> Run:
        analyser, _ = run.analyser_and_data(Analyser)
        if not run.labelled:
            return run
        analyser.calibration = {}
        analyser.model.to(run.setup.device)
        _, dtype = device_and_dtype(analyser.model)
        with isolated(run.setup.seed_for(Stream.LABELS), dtype):
            if isinstance(analyser, Parser):
                return self._teach_parser(run)
            return self._teach_tagger(run)

    def _teach_tagger(self, run: Run) -> Run:
        tagger, _ = run.analyser_and_data(Tagger)
        tags = [sentence.xpos for sentence in run.labelled]
        labelled = tagger.features(run.labelled, None, tags).words.in_pieces(tagger.longest)
        text = tagger.for_model(tagger.featuriser.look_up(run.sentences)).in_pieces(tagger.longest)
        all_sentences = torch.arange(len(labelled))

        def fit(model: TagModel, sentences: Tensor) -> list[float]:
            if run.source == "built":
                self._initialise_from_labels(model, labelled.select(sentences))
            return self._train(self._objective(model, labelled, text), sentences)

        answers, held_out_states = HeldOutPredictions(), torch.zeros_like(labelled.rows)
        for fold_tagger, training, held_out in self._folds(run, tagger, all_sentences):
            fit(fold_tagger.model, training)
            words = replace(labelled, allowed=None).select(held_out)
            states = fold_tagger.best_states(words)
            confidence = fold_tagger.confidence_in(states, words)
            answers.record_tags(labelled.select(held_out), states, confidence)
            held_out_states[torch.isin(labelled.sentence_of_word, held_out)] = states
        tagger.history["labels"] = fit(tagger.model, all_sentences)
        tagger.calibration = answers.calibration()
        return replace(run, held_out_states=held_out_states if tagger.calibration else None)

    def _initialise_from_labels(self, model: TagModel, labelled: Dataset) -> None:
        """Take one step of EM on these sentences alone, which forgets the held-out ones."""
        counts = e_step(model, labelled)
        initialise_prior(model, counts.prior)
        latent = replace(labelled, values=latent_vectors(model, labelled))
        initialise_emission(model.emission, latent, counts.words, None)
        base = base_emission(model.emission)
        if isinstance(base, GaussianEmission):
            base.base_variance *= self.softening

    def _teach_parser(self, run: Run) -> Run:
        parser, text = run.analyser_and_data(Parser)
        text = text.for_model(parser.model)
        tags = [sentence.xpos for sentence in run.labelled] if has_tags(run.labelled) else None
        # Use cross-validated tags, so that the parser does not train on tags that the tagger
        # memorised.
        features = parser.features(run.labelled, None, None, run.held_out_states)
        tagged = parser.features(run.labelled, None, tags, run.held_out_states).words
        heads = given_heads(run.labelled, features.is_word)
        trees = _LabelledTrees(features, tagged, None)
        if has_heads(run.labelled):
            trees = _LabelledTrees(features, tagged, _projective_heads(heads, tagged, run))
            if run.source != "trained":
                self._make_way_for_labels(parser)
        usable = ((tagged.lengths > 0) & (tagged.lengths <= parser.longest)).nonzero()[:, 0]

        answers = HeldOutPredictions()
        for fold_parser, training, held_out in self._folds(run, parser, usable):
            self._fit_parser(fold_parser, trees, text, training)
            decoded = fold_parser.decode_trees(features.select(held_out), confidence=True)
            assert decoded.tag_confidence is not None and decoded.head_confidence is not None
            if tags and not parser.featuriser.observes_tags:
                answers.record_tags(tagged.select(held_out), decoded.states, decoded.tag_confidence)
            held_out_heads = heads[torch.isin(tagged.sentence_of_word, held_out)]
            answers.record_heads(held_out_heads, decoded.heads, decoded.head_confidence)
        if len(usable):
            parser.history["labels"] = self._fit_parser(parser, trees, text, usable)
        parser.calibration = answers.calibration()

        parser.labellers = [
            old for old in parser.labellers if not isinstance(old, RelationLabeller)
        ]
        if has_relations(run.labelled):
            labeller = RelationLabeller.fit(parser.complete(run.labelled), run.labelled)
            if labeller is not None:
                others = [old for old in parser.labellers if not isinstance(old, TeacherRelations)]
                parser.labellers = [*others, labeller]
        return run

    def _make_way_for_labels(self, parser: Parser) -> None:
        """Drop the fixed preferences among trees, and soften the grammar that they shaped."""
        scorers: list[Scorer] = []
        for scorer in parser.scorers:
            if isinstance(scorer, ArcScorer | TeacherArcs):
                scorers.append(replace(scorer, strength=1.0))
            elif not isinstance(scorer, RolePreferences | LengthPenalty):
                scorers.append(scorer)
        parser.scorers = scorers
        if type(parser.model.prior) is DMVPrior:
            for logits in parser.model.prior.parameters():
                logits.data /= self.softening

    def _fit_parser(
        self, parser: Parser, trees: _LabelledTrees, text: Dataset, sentences: Tensor
    ) -> list[float]:
        """Train the parser in place on the labelled sentences with these numbers."""
        objective = self._objective(parser.model, trees.tagged, text)
        if trees.heads is None:  # Tags alone do not say which grammar is right.
            return self._train(objective, sentences, {parser.model.prior: 0.0})
        trainable = {s: TrainableArcs(s) for s in parser.scorers if isinstance(s, ArcScorer)}
        # Where the labels give a word the class of punctuation, they are right.
        fixed = [s for s in parser.scorers if not isinstance(s, ArcScorer | PunctuationClasses)]
        reweighting = partial(reweight, [*fixed, *trainable.values()], trees.features)
        objective = replace(objective, heads=trees.heads, reweighting=reweighting)
        rates: dict[nn.Module, float] = {arcs.network: self.arc_rate for arcs in trainable.values()}
        history = self._train(objective, sentences, rates)
        parser.scorers = [trainable[s].trained() if s in trainable else s for s in parser.scorers]
        return history

    def _objective(self, model: StructuredModel, labelled: Dataset, text: Dataset) -> Objective:
        noise = None
        if text.values.is_floating_point():
            _, covariance = text.moments()
            noise = self.jitter * covariance.diagonal().sqrt()
        return Objective(
            model=model,
            labelled=labelled,
            text=text,
            weight=self.conditional,
            beam=self.beam,
            noise=noise,
        )

    def _train(
        self,
        objective: Objective,
        sentences: Tensor,
        other_rates: Mapping[nn.Module, float] | None = None,
    ) -> list[float]:
        model = objective.model
        rates: dict[nn.Module, float] = {model.emission: self.flow_rate}
        rates[model.prior] = self.table_rate
        rates[base_emission(model.emission)] = self.mean_rate
        rates.update(other_rates or {})
        steps = math.ceil(self.pace * math.sqrt(max(len(sentences), _FEWEST_SENTENCES)))
        return train_on_labels(objective, sentences, rates, steps, self.sentences)

    def _folds(
        self, run: Run, analyser: A, sentences: Tensor
    ) -> Iterator[tuple[A, Tensor, Tensor]]:
        """Yield for each fold a copy to train, its training sentences and its held-out ones."""
        folds = min(self.folds, len(sentences))
        if folds < 2:
            return
        for fold in run.setup.track(range(folds), folds, f"calibrating the {analyser.kind}"):
            is_held_out = torch.arange(len(sentences)) % folds == fold
            fold_analyser = replace(analyser, model=copy.deepcopy(analyser.model))
            yield fold_analyser, sentences[~is_held_out], sentences[is_held_out]


def _projective_heads(heads: Tensor, words: Dataset, run: Run) -> Tensor:
    """Return as many of the heads as projective trees can have, and say how many are lost."""
    projective = projective_part(heads, words)
    is_lost = heads != projective
    if is_lost.any():
        sentences = words.sentence_of_word[is_lost].unique().tolist()
        example = run.labelled[sentences[0]]
        run.setup.say(
            f"labelled trees that are not projective: {len(sentences)}, such as "
            f"{example.location or ' '.join(example[:5])}; learning all but "
            f"{int(is_lost.sum())} of the {int((heads >= 0).sum()):,} heads"
        )
    return projective

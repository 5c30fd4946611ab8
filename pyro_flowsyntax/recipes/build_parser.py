"""The first stage of a parser's training: it builds a new parser, or takes a trained one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import torch

from ..analysers.featuriser import word_types
from ..analysers.parser import Parser
from ..analysers.parser_featuriser import (
    GoldTagFeaturiser,
    ParserFeaturiser,
    TaggerFeaturiser,
    tags_as_words,
)
from ..analysers.scorers import TeacherArcs
from ..analysers.tagger import Tagger
from ..corpus.labels import has_tags
from ..corpus.stored import chained
from ..corpus.tokenisation.settings import Tokenisation
from ..errors import InputError
from ..models.structured import TreeModel
from ..vectors.casing import usually_lower_case
from ..vectors.vocabulary import Vocabulary
from .model_settings import ContinueSettings, ModelSettings, shape_of, tokenisation_for
from .options import FilePath, TagColumn
from .parser_data import ParserData, check_parser_inputs
from .run import Run
from .saved_options import options_in
from .stage import Stage
from .validation import PositiveCount
from .word_vectors import VectorSettings

Transfers = Literal["trees", "tags", "nothing"]


@dataclass(frozen=True, kw_only=True)
class BuildParser(ParserData, ModelSettings, VectorSettings):
    """Builds an untrained parser on a tagger, and tags the training text.

    `plan` passes this stage's `states`, `restarts` and vectors on to the `tagger_stages`. It
    leaves none of those stages if the given tagger is to be used as it is.
    """

    tagger_stages: Sequence[Stage]
    restarts: PositiveCount | None = None
    tagger: Tagger | FilePath | None = None
    gold_tags: TagColumn | None = None
    extended: bool = False
    transfers: Transfers = "trees"  # what it takes from its tagger's teacher; `plan` decides
    true_case: bool = True  # lower the capital that a word has only because it comes first

    def __call__(self, run: Run) -> Run:
        check_parser_inputs(run)
        if self.tagger_stages:
            run = self._with_trained_tagger(run)
        parser = self._on_gold_tags(run) if self.gold_tags else self._on_tagger(run)
        if run.labelled and run.tagger and "network" in run.tagger.history:
            parser.history["labels"] = run.tagger.history["network"]
        run = replace(run, source="own" if self.model else "built")
        return self.with_data(run, parser, self.transfers == "trees")

    def _with_trained_tagger(self, run: Run) -> Run:
        """Run the tagger's own stages, on the labelled sentences that have tags."""
        tagged = [sentence for sentence in run.labelled if has_tags([sentence])]
        old_options = run.tagger.options if run.tagger else {}
        # The plan has left out the stage of SVI if it had no epochs.
        options = (
            old_options | {"epochs": 0, "seed": run.setup.seed} | options_in(self.tagger_stages)
        )
        tagger_run = replace(run, options=options, labelled=tagged, init=run.tagger)
        tagger_run = tagger_run.through(self.tagger_stages)
        tagger = tagger_run.finish()
        assert isinstance(tagger, Tagger)
        if tagger_run.held_out_states is None:
            return replace(run, tagger=tagger)
        # The tagger has memorised the tagged sentences, so they get their cross-validated states.
        states = tagger.best_states(tagger.features(run.labelled, None, None).words)
        is_tagged = torch.tensor([has_tags([s]) for s in run.labelled for _ in s])
        states = states.masked_scatter(is_tagged, tagger_run.held_out_states)
        return replace(run, tagger=tagger, held_out_states=states)

    def _on_gold_tags(self, run: Run) -> Parser:
        assert self.gold_tags is not None
        tags, _ = word_types(tags_as_words(run.sentences, self.gold_tags))
        names = sorted(tags)
        featuriser = GoldTagFeaturiser(lexicon=Vocabulary(names), column=self.gold_tags)
        return self._parser(run, featuriser, names, len(names), Tokenisation())

    def _on_tagger(self, run: Run) -> Parser:
        tagger, observes_tags = run.tagger, self.emission == "discrete"
        assert tagger is not None
        if self.transfers == "nothing" and tagger.ud_tagger:
            tagger = replace(tagger, ud_tagger=None)
        tagger = tagger.on_device(run.setup.device)
        lower_case: frozenset[str] = frozenset()
        if self.true_case and not run.arrays:
            lower_case = frozenset(usually_lower_case(chained(run.sentences, run.text)))
        featuriser = TaggerFeaturiser.around(tagger, observes_tags, lower_case)
        size = len(tagger.names) if observes_tags else self._dimensions_of(tagger)
        return self._parser(run, featuriser, list(tagger.names), size, tagger.cutting)

    def _dimensions_of(self, tagger: Tagger) -> int:
        word_shape = shape_of(tagger.model).word
        if not word_shape:
            raise InputError("the tags come without vectors, so the emission must be discrete")
        if self.model and shape_of(self.model).word != word_shape:
            [expected] = shape_of(self.model).word
            raise InputError(
                f"the model takes {expected} dimensions, and the tagger {word_shape[0]}"
            )
        return word_shape[0]

    def _parser(
        self,
        run: Run,
        featuriser: ParserFeaturiser,
        names: list[str],
        size: int,
        tokenisation: Tokenisation,
    ) -> Parser:
        """Return an untrained parser with a state for each name, for words of this `size`."""
        if self.states not in (None, len(names)):
            raise InputError(f"there are {len(names)} tags, so a parser cannot have {self.states}")
        if self.model and shape_of(self.model).ids not in (None, len(names)):
            raise InputError("a parser's discrete emission emits tags: give it one id per state")
        model = self.new_model(run, "extended-dmv" if self.extended else "dmv", len(names), size)
        assert isinstance(model, TreeModel)
        return Parser(model, featuriser, names, cutting=tokenisation_for(run, tokenisation))


@dataclass(frozen=True, kw_only=True)
class ContinueParser(ParserData, ContinueSettings):
    """Takes the `init` parser, with its tagger, its scorers and its weights, and tags the text."""

    def __call__(self, run: Run) -> Run:
        check_parser_inputs(run)
        parser = self.continued(run, Parser)
        reads_arcs = any(isinstance(scorer, TeacherArcs) for scorer in parser.scorers)
        return self.with_data(replace(run, source="trained"), parser, reads_arcs)

"""The parser: words in, tagged dependency trees out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from ..corpus import Sentence
from ..errors import InputError
from ..models.devices import module_on
from ..models.dmv import TreePosterior
from ..models.markov import ChainPosterior
from ..models.structured import StructuredModel, TreeModel
from ..state import State
from ..structs.potentials import ChainPotentials
from ..structs.tree_paths import is_projective_tree
from ..training.data import Dataset
from ..training.initialisation import latent_vectors
from ..training.isolation import inference
from ..training.supervision import batch_of_heads
from ..transfer.word_order import WordOrder
from .analyser import Analyser
from .analyses import Analyses
from .crossing_arcs import CrossingArcs
from .encoded import EncodedCorpus
from .heads import (
    CHART_CELLS,
    given_heads,
    heads_within_pieces,
    heads_within_sentences,
    projective_part,
    trees_with_punctuation,
)
from .inputs import Corpus, Known, Vectors, as_sentences, given_tags_as_known
from .k_best import best_structures, check_number_of_analyses, group_by_sentence
from .labellers import LABELLERS, Labeller, ParsedText
from .likelihood import without_nan
from .output import write_heads, write_tags
from .own_models import parser_featuriser_for
from .parser_featuriser import (
    GoldTagFeaturiser,
    ParserFeaturiser,
    TaggerFeaturiser,
    parser_featuriser_from_state,
)
from .parts import parts_from_state, parts_to_state
from .scorers import (
    SCORERS,
    ArcScorer,
    PunctuationClasses,
    Scorer,
    TaggerTags,
    TeacherArcs,
    reweight,
)
from .tagger import Tagger
from .teacher import Teacher
from .tree_features import ParserInput, TreeFeatures
from .upos import Rows, split_known, with_best_states, write_upos

_SCORERS = SCORERS | {CrossingArcs.kind: CrossingArcs}


class Trees(NamedTuple):
    """The decoded tags and heads of N words. The confidence is None unless it was asked for."""

    states: Tensor  # [N]
    heads: Tensor  # [N]
    tag_confidence: Tensor | None = None  # [N]
    head_confidence: Tensor | None = None  # [N]
    given_upos: Rows | None = None  # the UPOS tags that are to be written with them


@dataclass(eq=False, repr=False)
class Parser(Analyser[TreePosterior, ParserInput]):
    """Gives each sentence its tags and a tree. `train_parser` and `load` return one."""

    model: TreeModel
    featuriser: ParserFeaturiser
    # These reweight the model's trees, as a network's beliefs about heads do.
    scorers: list[Scorer] = field(default_factory=list, kw_only=True)
    # These fill further columns after decoding, such as the relations.
    labellers: list[Labeller] = field(default_factory=list, kw_only=True)

    kind: ClassVar = "parser"
    model_type: ClassVar = TreeModel
    longest: ClassVar = 400
    _task: ClassVar = "parsing"
    _word_shape: ClassVar = (2,)

    @property
    def tagger(self) -> Tagger | None:
        """The tagger that it was built on, or None for a parser on a file's own tags.

        It gives the parser its first guess at each tag. For the parser's answer, use `tag`.
        """
        return self.featuriser.tagger if isinstance(self.featuriser, TaggerFeaturiser) else None

    @property
    def column(self) -> str | None:
        """The column that a parser on a file's own tags reads. It is None for other parsers."""
        return self.featuriser.column if isinstance(self.featuriser, GoldTagFeaturiser) else None

    @property
    def bias(self) -> list[Scorer] | None:
        """Its preferences among trees. Set it to None to decode with the Pyro model alone."""
        return self.scorers or None

    @bias.setter
    def bias(self, scorers: Sequence[Scorer] | None) -> None:
        self.scorers = list(scorers or [])

    @property
    def tag_names(self) -> list[str]:
        """The name that is written for each state: its tagger's, until it has names of its own."""
        is_numbered = self.names == [str(state) for state in range(len(self.names))]
        return self.tagger.names if self.tagger and is_numbered else self.names

    @property
    def word_order(self) -> list[str]:
        """The facts of word order that it was given, followed by those that it finds probable."""
        return [*self.order.stated, *self.order.probable] if self.order else []

    @property
    def writes_upos(self) -> bool:
        """Whether it predicts UPOS. If not, that column of its input is left as it is."""
        if self.tagger is None:
            return False
        return self._upos_tagger is not None or super().writes_upos

    @property
    def uncalibrated(self) -> list[str]:
        """Those of its answers, `"tags"` and `"heads"`, whose confidence is not calibrated."""
        source_of_tags = self._upos_tagger or (self.tagger if self._keeps_tagger_tags else self)
        uncalibrated = []
        if source_of_tags is not None and "tags" not in source_of_tags.calibration:
            uncalibrated.append("tags")
        if "heads" not in self.calibration:
            uncalibrated.append("heads")
        return uncalibrated

    def parse(
        self,
        sentences: Corpus,
        *,
        vectors: Vectors = None,
        known: Known = None,
        minimum_risk: bool = True,
        split: bool = False,
        confidence: bool = False,
        keep_labels: bool = False,
    ) -> Analyses:
        """Return the sentences, each with its tags and one tree.

        The tree is projective, unless the parser has learned labelled trees whose arcs cross.

        Args:
            sentences: Lists of words, or one array of vectors for each sentence.
            vectors: One array [T, D] per sentence, if the model was trained on such arrays.
            known: Tags to hold fixed, as for `Tagger.tag`.
            minimum_risk: Choose the tree with the most correct heads in expectation, and each
                word's most probable tag. Otherwise choose the most probable projective tree.
            split: Parse a sentence of over 400 words in pieces, instead of refusing it. The roots
                of the later pieces then depend on the root of the first.
            confidence: Write the probabilities that each tag and head are right to MISC. The tag is
                UPOS, if it writes that. Those that are `uncalibrated` are far too high.
            keep_labels: Hold fixed the tags, heads and relations that the sentences already
                have, even where their arcs cross.
        """
        listed, vectors = self._checked_input(sentences, vectors, split)
        if not any(listed):
            return Analyses(listed)
        listed, features, trees = self._decode(
            listed, vectors, known, minimum_risk, confidence, keep_labels
        )
        return self._write(listed, features, trees, keep_labels)

    def tag(
        self,
        sentences: Corpus,
        *,
        vectors: Vectors = None,
        known: Known = None,
        split: bool = False,
        confidence: bool = False,
        keep_labels: bool = False,
    ) -> Analyses:
        """Return the sentences with the tags that `parse` gives them, and without new heads.

        The arguments are those of `Tagger.tag`, and so is the limit of 10,000 words.
        """
        listed, vectors = self._checked_input_for_tagging(sentences, vectors, split)
        if not any(listed):
            return Analyses(listed, show_heads=False)
        listed, features, trees = self._decode(
            listed, vectors, known, True, confidence, keep_labels
        )
        tagged = self._write_tags(listed, features, trees, keep_labels)
        return self.as_analyses(tagged, show_heads=False)

    def top_k_tags(self, sentences: Corpus, k: int) -> list[Analyses]:
        """Return k taggings of each sentence, the first of which is that of `tag`.

        They are ranked by the product of each word's probability of its tag, over all trees.
        """
        if self.tagger and self.tagger.teacher and self._keeps_tagger_tags:
            # Unlike the tagger's, the parser's featuriser lowers a sentence's first capital.
            tagger = replace(self.tagger, names=self.tag_names, featuriser=self.featuriser)
            return replace(tagger, cutting=self.cutting).top_k(sentences, k)
        check_number_of_analyses(k)
        listed, vectors = self._checked_input_for_tagging(sentences, None, split=None)
        if not any(listed):
            return [Analyses([sentence]) for sentence in listed]
        features = self.features(listed, vectors, None)
        tokens, names = features.all_tokens, self.tag_names
        log_marginals = self._tag_marginals(features).log()  # [N, K]

        def independent_tags(batch: Tensor) -> tuple[Tensor, ChainPosterior]:
            positions, _ = tokens.positions(batch)
            initial = torch.zeros(1, len(names))
            transition = torch.zeros(1, 1, len(names), len(names))
            potentials = ChainPotentials(initial, transition, log_marginals[positions])
            return batch, ChainPosterior(potentials, tokens.lengths[batch], batch.shape)

        with inference():
            posteriors = map(independent_tags, self._batches(tokens))
            z, log_probabilities = best_structures(tokens, posteriors, k, names, ())
        features = self._with_upos_decoded(features)
        by_rank = []
        for states in z:
            tagged = self._with_other_columns(write_tags(listed, names, states), features)
            by_rank.append(self.as_analyses(tagged, show_heads=False))
        return group_by_sentence(by_rank, log_probabilities)

    def posterior(
        self, sentences: Corpus, *, vectors: Vectors = None, known: Known = None
    ) -> TreePosterior:
        """Return the distribution over the sentences' trees, as one padded batch.

        It leaves out punctuation, and is reweighted by the parser's scorers. Under a network's
        beliefs about heads, it is pruned to the 2 best tags of each word.
        """
        listed, vectors = as_sentences(sentences, vectors)
        self.check_lengths(listed, split=None)
        return super().posterior(listed, vectors=vectors, known=known)

    def with_names(self, names: Mapping[str, str] | Mapping[int, str]) -> Self:
        if not isinstance(self.featuriser, TaggerFeaturiser):
            raise InputError("a parser on a file's own tags has no classes to name")
        named = super().with_names(names)
        tagger = replace(self.featuriser.tagger, names=self.tag_names).with_names(names)
        named.featuriser = replace(self.featuriser, tagger=tagger)
        named.scorers, named.labellers = list(self.scorers), list(self.labellers)
        knows_punctuation = any(isinstance(s, PunctuationClasses) for s in self.scorers)
        if "PUNCT" in named.names and not knows_punctuation and not self.featuriser.observes_tags:
            named.scorers.append(PunctuationClasses(tuple(n == "PUNCT" for n in named.names)))
        return named

    # The rest is for the other parts of this package.

    @property
    def teacher(self) -> Teacher | None:
        """The network that taught its tagger, if one did."""
        taught = self.tagger and self.tagger.taught
        return taught.teacher if taught else None

    @property
    def writes_own_tags(self) -> bool:
        return self.tagger is not None and self.tagger.writes_own_tags

    @property
    def order(self) -> WordOrder | None:
        """The word order of the network that scores its arcs, if one does."""
        for scorer in self.scorers:
            if isinstance(scorer, ArcScorer):
                return scorer.prior.order
            if isinstance(scorer, TeacherArcs) and self.teacher:
                return self.teacher.network.order
        return None

    def on_device(self, device: torch.device) -> Self:
        featuriser = self.featuriser
        if isinstance(featuriser, TaggerFeaturiser):
            featuriser = replace(featuriser, tagger=featuriser.tagger.on_device(device))
        model = module_on(self.model, device)
        scorers = [scorer.on_device(device) for scorer in self.scorers]
        return replace(self, model=model, featuriser=featuriser, scorers=scorers)

    def split_known(self, known: Known) -> tuple[Known, Rows | None]:
        return split_known(known, self.tag_names) if self._upos_tagger else (known, None)

    def observations(
        self, sentences: Sequence[Sentence], vectors: Vectors, known: Known
    ) -> Dataset:
        featuriser = self.featuriser.without_ud_tagger()
        return self.for_model(featuriser.features(sentences, vectors, known, self.tag_names).words)

    def features(
        self,
        sentences: Sequence[Sentence],
        vectors: Vectors,
        known: Known,
        states: Tensor | None = None,
    ) -> ParserInput:
        """Return the sentences' features. Any `states` [N] are used in place of the tagger's."""
        features = self.featuriser.features(sentences, vectors, known, self.tag_names, states)
        return replace(features, words=self.for_model(features.words))

    def decode_trees(
        self,
        features: TreeFeatures,
        heads: Tensor | None = None,
        minimum_risk: bool = True,
        confidence: bool = False,
    ) -> Trees:
        """Return each word's tag and head, which agree with as many `heads` [N] as they can."""
        pieces = features.in_pieces(self.longest)
        projective = None
        if heads is not None:
            heads = heads_within_pieces(heads, pieces.words, features.words)
            projective = projective_part(heads, pieces.words)
        crossing = next((s for s in self.scorers if isinstance(s, CrossingArcs)), None)

        def decode(batch: Tensor, posterior: TreePosterior) -> Tensor:
            """Return [B, T, 4]: the tag, the head, and the confidence in each."""
            posterior = without_nan(reweight(self.scorers, pieces, batch, posterior))
            posterior = posterior.for_decoding(batch_of_heads(projective, pieces.words, batch))
            z = posterior.minimum_risk() if minimum_risk else posterior.mode
            probabilities = self._confidence(posterior, z) if confidence else torch.zeros_like(z)
            decoded = torch.cat([z.float(), probabilities.float()], -1)
            if crossing is not None and minimum_risk:
                given = batch_of_heads(heads, pieces.words, batch)
                best, belief = crossing.best_heads(pieces, batch, posterior.marginals[0], given)
                decoded[..., 1], decoded[..., 3] = best, self._calibrated("heads", belief)
            return decoded

        decoded = torch.zeros(0, 4)
        if len(pieces.words):
            run_model = partial(self._model_posterior, pieces.words)
            decoded = self._map_batches(pieces.words, run_model, decode)
        states, best_heads = decoded[:, :2].long().T
        best_heads = heads_within_sentences(best_heads, pieces.words, features.words)
        if not confidence:
            return Trees(states, best_heads)
        return Trees(states, best_heads, decoded[:, 2], decoded[:, 3])

    def complete(self, labelled: Sequence[Sentence]) -> ParsedText:
        """Return what a labeller learns from: the sentences, with missing tags and heads decoded.

        Their own tags are in XPOS.
        """
        features = self.features(labelled, None, [sentence.xpos for sentence in labelled])
        trees = self.decode_trees(features, given_heads(labelled, features.is_word))
        heads = trees_with_punctuation(labelled, trees.heads, features.words.lengths, True)
        parsed = write_heads(labelled, heads, keep_labels=True)
        return self._parsed_text(parsed, labelled, features, trees)

    def to_state(self) -> State:
        meta, arrays = super().to_state()
        for name, parts in ("scorers", self.scorers), ("labellers", self.labellers):
            meta[name], part_arrays = parts_to_state(name, parts)
            arrays |= part_arrays
        return meta, arrays

    @classmethod
    def from_state(
        cls,
        state: State,
        model: StructuredModel | None = None,
        tagger_model: StructuredModel | None = None,
    ) -> Self:
        return cls(
            **cls._fields_from_state(state, model, "model"),
            featuriser=parser_featuriser_from_state(state, tagger_model),
            scorers=parts_from_state("scorers", state, _SCORERS),
            labellers=parts_from_state("labellers", state, LABELLERS),
        )

    @classmethod
    def _featuriser_for(
        cls, model: StructuredModel, data: EncodedCorpus | Analyser | None
    ) -> ParserFeaturiser:
        return parser_featuriser_for(model, data)

    @property
    def _upos_tagger(self) -> Tagger | None:
        return self.tagger.upos_tagger_beside(self.tag_names) if self.tagger else None

    @property
    def _keeps_tagger_tags(self) -> bool:
        """Whether its tags are always its tagger's."""
        is_held = any(isinstance(scorer, TaggerTags) for scorer in self.scorers)
        return is_held or self.featuriser.observes_tags

    def _checked_input_for_tagging(
        self, sentences: Corpus, vectors: Vectors, split: bool | None
    ) -> tuple[list[Sentence], Vectors]:
        if self.tagger is None:
            raise InputError("a parser on a file's own tags cannot tag")
        listed, vectors = self._checked_input(sentences, vectors, split=True)
        Tagger.check_lengths(listed, split)
        return listed, vectors

    def _decode(
        self,
        sentences: list[Sentence],
        vectors: Vectors,
        known: Known,
        minimum_risk: bool,
        confidence: bool,
        keep_labels: bool,
    ) -> tuple[list[Sentence], ParserInput, Trees]:
        """Return the sentences to write to, their features and their trees."""
        known, given_upos = self.split_known(known)
        if keep_labels and self.tagger:
            sentences = self.tagger.with_corrections_applied(sentences)
            known = given_tags_as_known(sentences, self.tag_names, known)
            given_upos = [sentence.upos for sentence in sentences]
        features = self.features(sentences, vectors, known)
        heads = given_heads(sentences, features.is_word) if keep_labels else None
        trees = self.decode_trees(features, heads, minimum_risk, confidence)
        return sentences, features, trees._replace(given_upos=given_upos)

    def _confidence(self, posterior: TreePosterior, z: Tensor) -> Tensor:
        """Return the probabilities [B, T, 2] that the tags and the heads in z are right."""
        arc_marginals, tag_marginals = posterior.marginals
        heads = z[..., 1:].clamp(min=0)  # Padding has -1.
        head_confidence = self._calibrated("heads", arc_marginals.gather(-1, heads)[..., 0])
        return torch.stack([self._tag_confidence(tag_marginals, z[..., 0]), head_confidence], -1)

    def _tag_marginals(self, features: ParserInput) -> Tensor:
        """Return each token's distribution over states [N, K]. Punctuation keeps the tagger's."""
        marginals = one_hot(features.tagger_states, len(self.names)).float()
        pieces = features.in_pieces(self.longest)

        def decode(batch: Tensor, posterior: TreePosterior) -> Tensor:
            posterior = without_nan(reweight(self.scorers, pieces, batch, posterior))
            return posterior.for_decoding().marginals[1].float()

        if len(pieces.words):
            run_model = partial(self._model_posterior, pieces.words)
            marginals[features.is_word] = self._map_batches(pieces.words, run_model, decode)
        return marginals

    def _write(
        self,
        sentences: Sequence[Sentence],
        features: ParserInput,
        trees: Trees,
        keep_labels: bool = False,
    ) -> Analyses:
        """Return the sentences with their tags, their heads and each labeller's column."""
        tagged = sentences
        if self.tagger:  # Otherwise the tags are the input's own.
            tagged = self._write_tags(sentences, features, trees, keep_labels)
        confidence = None
        if trees.head_confidence is not None:
            confidence = torch.full(features.is_word.shape, torch.nan)
            lengths = features.words.lengths
            at_random = (1 / lengths).repeat_interleave(lengths)
            is_guess = self._is_guessing(sentences)[features.is_word]
            confidence[features.is_word] = at_random.where(is_guess, trees.head_confidence)
        heads = trees_with_punctuation(sentences, trees.heads, features.words.lengths, keep_labels)
        parsed = write_heads(tagged, heads, confidence, keep_labels)
        for labeller in self.labellers:
            given = sentences if keep_labels else None
            parsed = labeller.label(self._parsed_text(parsed, given, features, trees))
        return self.as_analyses(parsed, show_heads=True)

    def _write_tags(
        self, sentences: Sequence[Sentence], features: ParserInput, trees: Trees, keep_labels: bool
    ) -> list[Sentence]:
        """Words get the parser's tags. Punctuation, which the DMV never sees, gets the tagger's."""
        assert self.tagger is not None
        states = features.tagger_states.masked_scatter(features.is_word, trees.states)
        confidence = is_guess = None
        if trees.tag_confidence is not None:
            is_guess = self._is_guessing(sentences)
        if trees.tag_confidence is not None and not self._upos_tagger:
            tokens = self.tagger.for_model(features.all_tokens)
            scores = features.taught.scores if self.tagger.teacher else None
            confidence = self.tagger.confidence_in(features.tagger_states, tokens, scores).float()
            if not self._keeps_tagger_tags:
                confidence[features.is_word] = trees.tag_confidence
            confidence[is_guess] = 1 / len(set(self.tag_names))
        tagged = write_tags(sentences, self.tag_names, states, confidence, keep_labels)
        kept = sentences if keep_labels else None
        return self._with_other_columns(tagged, features, trees.given_upos, is_guess, kept)

    def _with_other_columns(
        self,
        tagged: list[Sentence],
        features: ParserInput,
        given_upos: Rows | None = None,
        is_guess: Tensor | None = None,
        kept: Sequence[Sentence] | None = None,
    ) -> list[Sentence]:
        """Add any UPOS, and the columns of the tagger's labellers, whose `kept` labels stay."""
        assert self.tagger is not None
        if self._upos_tagger is not None:
            tagged = write_upos(tagged, self._upos_tagger, features.taught, given_upos, is_guess)
        return self.tagger.morphology.write(tagged, features.all_tokens, kept)

    def _parsed_text(
        self,
        parsed: Sequence[Sentence],
        given: Sequence[Sentence] | None,
        features: ParserInput,
        trees: Trees,
    ) -> ParsedText:
        states = features.tagger_states.masked_scatter(features.is_word, trees.states)
        return ParsedText(
            sentences=parsed,
            given=given,
            states=torch.eye(len(self.names))[states],
            find_latent=partial(self._latent, features.all_tokens),
            has_upos=self.writes_upos,
            is_word=features.is_word,
            words=features,
        )

    def _latent(self, tokens: Dataset) -> Tensor:
        if self.featuriser.observes_tags:
            return torch.zeros(len(tokens.rows), 0)
        with inference():
            return latent_vectors(self.model, tokens).nan_to_num()[tokens.rows]

    def _posterior(self, features: ParserInput, batch: Tensor) -> TreePosterior:
        return reweight(self.scorers, features, batch, self._model_posterior(features.words, batch))

    def _batches(self, words: Dataset) -> Iterator[Tensor]:
        return words.groups(CHART_CELLS, 2)

    def _check_structures(self, z: Tensor, lengths: Tensor) -> None:
        if not is_projective_tree(z[..., 1], lengths).all():
            raise InputError("a word has no tag or no head, or the heads are no projective tree")

    def _analyses(
        self,
        sentences: Sequence[Sentence],
        features: ParserInput,
        z: Tensor,
        given_upos: Rows | None = None,
    ) -> list[Analyses]:
        all_trees = [
            Trees(states=tree[:, 0], heads=tree[:, 1], given_upos=given_upos) for tree in z
        ]
        features = self._with_upos_decoded(features)
        return [self._write(sentences, features, trees) for trees in all_trees]

    def _with_upos_decoded(self, features: ParserInput) -> ParserInput:
        if self._upos_tagger is None:
            return features
        return replace(features, taught=with_best_states(features.taught, self._upos_tagger))

    def _expected_mistakes(self, sentences: Sequence[Sentence]) -> Tensor:
        features = self.features(sentences, None, None)
        trees = self.decode_trees(features, confidence=True)
        assert trees.tag_confidence is not None and trees.head_confidence is not None
        tag_confidence = trees.tag_confidence
        taught = self._upos_tagger or (self.tagger if self._keeps_tagger_tags else None)
        if taught is not None and taught.teacher is not None:
            tag_confidence = taught.confidence_in_best(features.taught).float()[features.is_word]
        mistakes = torch.zeros(features.is_word.shape)
        mistakes[features.is_word] = (1 - tag_confidence) + (1 - trees.head_confidence)
        return mistakes

    def _analyse_with_confidence(self, sentences: Sequence[Sentence]) -> Analyses:
        return self.parse(sentences, confidence=True, split=True)

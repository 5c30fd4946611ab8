"""Words in, dependency trees out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import torch
from torch import Tensor

from ..models.bias import Steer, TreeBias
from ..models.dmv import TreePosterior
from ..models.structured import StructuredModel, TreeModel
from ..state import State, prefixed, under
from ..text.corpus import Sentence
from ..text.corpus.punctuation import attach_punctuation
from ..training.arc_features import Cues
from ..training.arc_prior import ArcPrior
from ..training.data import Dataset, as_observed
from .analyser import Analyser
from .analyses import Analyses
from .cues import read_cues
from .encoder import Encoded, Encoder
from .inputs import Corpus, Known, Vectors, as_sentences, clamp
from .likelihood import checked
from .tagger import Tagger


@dataclass(eq=False, repr=False)
class Parser(Analyser[TreePosterior]):
    """Made by `train_parser` or `load`. `model` is its Pyro model.

    `tagger` is the one that it started from, and gives punctuation its class. A parser on a
    file's own tags has none, and reads them from `column`. `bias` holds the fixed preferences
    among trees that it decodes with, beside the model. Any `arc_prior` is one more of them, and
    applies while there is a `bias`.
    """

    model: TreeModel
    tagger: Tagger | None = field(default=None, kw_only=True)
    column: str | None = field(default=None, kw_only=True)
    reads_tags: bool = field(default=False, kw_only=True)  # its words are the tagger's states
    lower_case: frozenset[str] = field(default=frozenset(), kw_only=True)  # see `casing`
    bias: TreeBias | None = field(default=None, kw_only=True)
    arc_prior: ArcPrior | None = field(default=None, kw_only=True)

    kind: ClassVar = "parser"
    model_type: ClassVar = TreeModel
    longest: ClassVar = 400
    _job: ClassVar = "parsing"
    _at_once: ClassVar = 40_000, 2
    _word_shape: ClassVar = (2,)

    @property
    def encoder(self) -> Encoder:
        column = None if self.tagger else self.column or "xpos"
        return Encoder(self.lexicon, self.dimensions, self.lower_case, column, punctuation=False)

    @property
    def tag_names(self) -> list[str]:
        """Its tagger's, until it is given names of its own."""
        numbered = self.names == [*map(str, range(len(self.names)))]
        return self.tagger.names if self.tagger and numbered else self.names

    @property
    def word_order(self) -> list[str]:
        """The facts that it was given, and then those that it assumed."""
        return [*self.arc_prior.stated, *self.arc_prior.assumed] if self.arc_prior else []

    def parse(
        self,
        sentences: Corpus,
        *,
        vectors: Vectors = None,
        known: Known = None,
        minimum_risk: bool = True,
        split: bool = False,
    ) -> Analyses:
        """Gives each sentence its tags and one projective tree.

        Args:
            sentences: Lists of words, or one array of vectors for each.
            vectors: One array [T, D] per sentence, if the model was trained on such.
            known: For each word, a tag to clamp it to, or None.
            minimum_risk: Choose the tree with the most correct heads in expectation; otherwise
                the most probable one.
            split: Work through a sentence of over 400 words in pieces, instead of refusing.
                The later pieces' roots then depend on the first's.
        """
        listed, vectors = as_sentences(sentences, vectors)
        self.check_lengths(listed, split)
        if not any(listed):
            return Analyses(listed)
        encoded = self.encoded(listed, vectors, known)
        pieces = encoded.data.in_pieces(self.longest)

        def decode(group: Tensor) -> Tensor:
            posterior = checked(self._posterior(pieces, group, encoded.cues))
            return posterior.minimum_risk() if minimum_risk else posterior.mode

        trees = self._by_word(pieces, decode) if len(pieces) else torch.zeros(0, 2).long()
        trees[:, 1] = _join_pieces(trees[:, 1], pieces, encoded.data)
        return self._analyses(listed, encoded, trees)

    def posterior(
        self, sentences: Corpus, *, vectors: Vectors = None, known: Known = None
    ) -> TreePosterior:
        """The distribution over the trees of the sentences without punctuation, as one batch.

        It is reweighted by the parser's preferences.
        """
        listed, vectors = as_sentences(sentences, vectors)
        self.check_lengths(listed, None)
        return super().posterior(listed, vectors=vectors, known=known)

    def encoded(self, sentences: Sequence[Sentence], vectors: Vectors, known: Known) -> Encoded:
        data = clamp(self.encoder.encode(sentences, vectors), known, self.tag_names)
        states = (
            self.tagger.states(self.tagger.fitted(data)) if self.tagger else data.values[data.rows]
        )
        if self.tagger and self.reads_tags:
            data = clamp(as_observed(states, data.lengths, len(self.names)), known, self.tag_names)
        kept = self.encoder.kept(sentences)
        cues = read_cues(sentences, states, kept) if self.arc_prior else None
        return Encoded(self.fitted(data.keeping(kept)), kept, states, cues)

    def steering(self, cues: Cues | None, lengths: bool) -> Callable[[Tensor], Steer] | None:
        """How to reweight the trees of any of these sentences; training leaves out `lengths`."""
        if self.bias is None:
            return None
        bias, prior = self.bias if lengths else self.bias._replace(length=0.0), self.arc_prior
        if prior is None or cues is None:
            return lambda _: bias.apply
        arcs = prior.scorer(cues)
        return lambda sentences: (
            lambda posterior: bias.apply(posterior.prune(prior.beam), arcs(sentences))
        )

    def to_state(self) -> State:
        meta, arrays = super().to_state()
        meta |= {"column": self.column, "reads_tags": self.reads_tags}
        meta["lower_case"] = sorted(self.lower_case)
        if self.bias:
            own, tables = self.bias.to_state()
            meta, arrays = meta | own, arrays | prefixed("bias/", tables)
        if self.arc_prior:
            meta["arc_prior"], tables = self.arc_prior.to_state()
            arrays |= prefixed("arc_prior/", tables)
        if self.tagger:
            meta["tagger"], inner = self.tagger.to_state()
            arrays |= prefixed("tagger/", inner)
            if self.lexicon is self.tagger.lexicon:  # The tagger holds it for both.
                meta.pop("lexicon", None)
                arrays = {name: a for name, a in arrays.items() if not name.startswith("lexicon/")}
        return meta, arrays

    @classmethod
    def from_state(
        cls,
        state: State,
        model: StructuredModel | None = None,
        tagger_model: StructuredModel | None = None,
    ) -> Self:
        meta, arrays = state
        fields = cls._fields_from_state(state, model, "model")
        fields |= {"column": meta["column"], "reads_tags": meta["reads_tags"]}
        if "tagger" in meta:
            inner = meta["tagger"], under("tagger/", arrays)
            fields["tagger"] = Tagger.from_state(inner, tagger_model, "tagger_model")
            fields["lexicon"] = fields["lexicon"] or fields["tagger"].lexicon
        if tables := under("bias/", arrays):
            fields["bias"] = TreeBias.from_state((meta, tables))
        if "arc_prior" in meta:
            own = meta["arc_prior"], under("arc_prior/", arrays)
            fields["arc_prior"] = ArcPrior.from_state(own)
        return cls(**fields, lower_case=frozenset(meta["lower_case"])).remembered()

    def _posterior(self, data: Dataset, group: Tensor, cues: Cues | None = None) -> TreePosterior:
        own = cues and cues._replace(lengths=data.lengths).select(group)  # They may be in pieces.
        posterior, steering = super()._posterior(data, group), self.steering(own, lengths=True)
        return steering(torch.arange(len(group)))(posterior) if steering else posterior

    def _analyses(self, sentences: Sequence[Sentence], encoded: Encoded, z: Tensor) -> Analyses:
        states = encoded.states.masked_scatter(encoded.kept, z[:, 0])
        parts = states.split([*map(len, sentences)]), z[:, 1].split(encoded.data.lengths.tolist())
        parsed = Analyses()
        for sentence, own_states, heads in zip(sentences, *parts, strict=True):
            if self.tagger:
                sentence = self._named(sentence, own_states)
            tree = heads.tolist()
            whole = tree if len(tree) == len(sentence) else attach_punctuation(sentence, tree)
            parsed.append(sentence.with_heads(whole))
        return parsed


def _join_pieces(heads: Tensor, pieces: Dataset, sentences: Dataset) -> Tensor:
    """Heads [N] counted within pieces, as heads within sentences, each left with one root."""
    starts = sentences.starts[sentences.owners]
    joined = heads + pieces.starts[pieces.owners] - starts
    roots = (heads == 0).nonzero()[:, 0]
    first_root = roots[torch.searchsorted(roots, starts[roots])]
    joined[roots] = (first_root - starts[roots] + 1) * (first_root != roots)
    return joined

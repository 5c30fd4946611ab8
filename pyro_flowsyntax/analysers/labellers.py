"""Labellers: each fills one more column of sentences whose tags and heads have been decoded.

To add one, subclass `Labeller`, list it in `LABELLERS`, and have a stage put it in
`parser.labellers`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, islice
from typing import ClassVar, Self

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from ..corpus import Sentence
from ..corpus.ud_relations import are_ud_relations
from ..corpus.valid_relations import best_valid_relations
from ..parallel.sharing import on_threads, serial_torch
from ..state import State
from ..training.relations import Arcs, Relations
from ..transfer.positions import Positions
from .tree_features import TreeFeatures

_UNLIKELY = -20.0  # the log score of any relation of a mark but punct
_BLOCK_WORDS = 1000  # Their features, at 3 kB a word, stay in the processor's cache.


@dataclass(frozen=True)
class ParsedText:
    """What a labeller reads: N tokens in whole sentences, punctuation included."""

    sentences: Sequence[Sentence]  # with their tags and heads
    given: Sequence[Sentence] | None  # the input, if its own labels are to be kept
    states: Tensor  # [N, K], one-hot
    find_latent: Callable[[], Tensor]  # It runs the flow, which few labellers need.
    has_upos: bool  # whether the sentences' UPOS is the parser's own
    is_word: Tensor  # [N], false for punctuation
    words: TreeFeatures  # of the words alone

    @cached_property
    def latent(self) -> Tensor:
        """[N, D], each token's e = f⁻¹(x). D is 0 for a parser that observes tags."""
        return self.find_latent()


class Labeller:
    """Predicts one column of CoNLL-U."""

    kind: ClassVar[str]  # its name in a model file

    def label(self, text: ParsedText) -> list[Sentence]:
        """Return the sentences with this labeller's column filled."""
        raise NotImplementedError

    def to_state(self) -> State:
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: State) -> Self:
        raise NotImplementedError


@dataclass(frozen=True)
class RelationLabeller(Labeller):
    """Fills DEPREL, with a classifier that was trained on the user's labelled trees."""

    classifier: Relations

    kind: ClassVar = "relations"

    @classmethod
    def fit(cls, text: ParsedText, labelled: Sequence[Sentence]) -> Self | None:
        """Train on the arcs of `labelled` that have a relation. Return None if there are none.

        `text` holds the same sentences, with any missing tags and heads filled in.
        """
        relations = [
            None if head is None else relation
            for sentence in labelled
            for head, relation in zip(sentence.heads, sentence.relations, strict=True)
        ]
        classifier = Relations.fit(_arcs_of(text), relations)
        return None if classifier is None else cls(classifier)

    def label(self, text: ParsedText) -> list[Sentence]:
        classifier, arcs = self.classifier, _arcs_of(text)
        lengths = [len(sentence) for sentence in text.sentences]
        scores = _in_blocks(lambda words: classifier(arcs.select(words)), lengths)
        return _with_relations(text, arcs.offsets, scores, classifier.names, classifier.root)

    def to_state(self) -> State:
        return self.classifier.to_state()

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Relations.from_state(state))


@dataclass(frozen=True)
class TeacherRelations(Labeller):
    """Fills DEPREL with the beliefs of the tagger's network, times those of its student.

    Attributes:
        student: A classifier that has learned the network's relations on the language's own text.
            It reads `word_arcs`, which the network does not, so the two make different mistakes.
        punctuation: The relation of a mark, which neither of them sees.
    """

    student: Relations
    punctuation: str

    kind: ClassVar = "teacher_relations"

    def label(self, text: ParsedText) -> list[Sentence]:
        reading = text.words.reading
        if reading is None:  # The user has removed the tagger that has the network.
            return list(text.sentences)
        offsets = _offsets(text.sentences)
        word_offsets = _among_words(offsets, text.is_word)
        arcs = word_arcs(text.words, word_offsets)

        def of_network_and_student(words: slice) -> Tensor:
            return reading.relations(word_offsets, words) + self.student(arcs.select(words))

        word_scores = _in_blocks(of_network_and_student, text.words.words.lengths.tolist())
        names = list(dict.fromkeys([*self.student.names, self.punctuation]))
        scores = torch.full((len(text.is_word), len(names)), _UNLIKELY)
        scores[text.is_word, : word_scores.size(1)] = word_scores.to(scores)
        scores[~text.is_word, names.index(self.punctuation)] = 0
        return _with_relations(text, offsets, scores, names, self.student.root)

    def to_state(self) -> State:
        meta, arrays = self.student.to_state()
        return {"student": meta, "punctuation": self.punctuation}, arrays

    @classmethod
    def from_state(cls, state: State) -> Self:
        meta, arrays = state
        return cls(Relations.from_state((meta["student"], arrays)), meta["punctuation"])


def word_arcs(features: TreeFeatures, offsets: Tensor) -> Arcs:
    """Return the arcs of W words with these `offsets` [W], as a network's student reads them.

    It reads the observed vectors and the network's classes, which a parser's SVI does not change.
    """
    assert features.reading is not None
    words, reading = features.words, features.reading
    vectors = torch.zeros(len(offsets), 0, dtype=torch.float32)
    if words.values.is_floating_point():  # Otherwise the parser observes tags.
        vectors = words.values.nan_to_num().float()[words.rows]
    classes = one_hot(reading.tokens.classes, reading.network.class_count).float()
    return Arcs(vectors, classes, offsets)


def _in_blocks(score: Callable[[slice], Tensor], lengths: Sequence[int]) -> Tensor:
    """Return the scores [N, R] of sentences of these lengths, found a few sentences at a time."""
    blocks, start = [], 0
    for end in accumulate(lengths):
        if end - start >= _BLOCK_WORDS:
            blocks.append(slice(start, end))
            start = end
    blocks.append(slice(start, None))
    with serial_torch():
        return torch.cat(list(on_threads(score, blocks)))


def _with_relations(
    text: ParsedText, offsets: Tensor, scores: Tensor, names: Sequence[str], root: str
) -> list[Sentence]:
    """Return the sentences with the best relations, given their log-probabilities [N, names].

    Relations with UD's names also obey UD's rules, such as that a word has at most one subject.
    """
    given = [None] * len(offsets) if text.given is None else _column(text.given, "relations")
    if root == "root" and are_ud_relations(names):
        tags = _column(text.sentences, "upos") if text.has_upos else [None] * len(offsets)
        external = [tag for s in text.sentences for tag in s.feature_values("ExtPos")]
        relations = best_valid_relations(
            scores.numpy(), names, tags, offsets.numpy(), given, external_tags=external
        )
    else:
        is_root = torch.tensor([name == root for name in names])
        best = scores.masked_fill(is_root, -torch.inf).argmax(1).tolist()
        predicted = [names[i] if offset else root for i, offset in zip(best, offsets, strict=True)]
        relations = [old or new for old, new in zip(given, predicted, strict=True)]

    remaining, result = iter(relations), []
    for sentence in text.sentences:
        of_sentence = tuple(islice(remaining, len(sentence)))
        if of_sentence != sentence.relations:
            sentence = sentence.with_heads(sentence.heads, of_sentence)
        result.append(sentence)
    return result


def _column(sentences: Sequence[Sentence], name: str) -> list:
    return list(chain.from_iterable(getattr(sentence, name) for sentence in sentences))


def _offsets(sentences: Sequence[Sentence]) -> Tensor:
    lengths = torch.tensor([len(sentence) for sentence in sentences])
    return Positions(lengths).offsets(torch.tensor(_column(sentences, "heads")))


def _among_words(offsets: Tensor, is_word: Tensor) -> Tensor:
    """Return the words' offsets, not counting punctuation. A head that is a mark gives 0."""
    heads, words_so_far = torch.arange(len(offsets)) + offsets, is_word.cumsum(0)
    return (words_so_far[heads] - words_so_far).where(is_word[heads], 0)[is_word]


def _arcs_of(text: ParsedText) -> Arcs:
    return Arcs(text.latent, text.states, _offsets(text.sentences))


LABELLERS: dict[str, type[Labeller]] = {
    labeller.kind: labeller for labeller in (RelationLabeller, TeacherRelations)
}

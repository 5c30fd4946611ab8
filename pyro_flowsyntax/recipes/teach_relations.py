"""Teaching a classifier of relations, with the network's soft labels for the language's text."""

from collections import Counter
from collections.abc import Sequence

from ..analysers.labellers import TeacherRelations, word_arcs
from ..analysers.tree_features import TreeFeatures
from ..corpus import Sentence
from ..corpus.punctuation import is_punctuation
from ..training.relations import Relations
from ..transfer.positions import Positions
from .network_targets import LONGEST_PIECE, beliefs_as_targets, relations_of

_SAMPLE_WORDS = 20_000


def taught_labeller(text: TreeFeatures, labelled: Sequence[Sentence]) -> TeacherRelations:
    """Return the labeller whose student has learned the network's relations, on its best trees.

    It draws from torch's global random generator.

    Args:
        text: Sentences that the network has read.
        labelled: Any labelled sentences, which may have their own names for roots and marks.
    """
    stride = 1 + len(text.words.rows) // _SAMPLE_WORDS
    sentences = text.words.lengths.nonzero()[::stride, 0]
    sample = text.select(sentences).in_pieces(LONGEST_PIECE)
    assert sample.reading is not None
    beliefs = beliefs_as_targets(sample.reading)
    arcs = word_arcs(sample, Positions(sample.words.lengths).offsets(beliefs.heads))
    root, punctuation = _commonest_relations(labelled)
    names = sample.reading.network.relations
    student = Relations.fit_soft_labels(arcs, beliefs.relations, names, root)
    return TeacherRelations(student, punctuation)


def _commonest_relations(labelled: Sequence[Sentence]) -> tuple[str, str]:
    """Return the relation of most labelled roots, and that of most other marks, or else UD's."""
    of_roots, of_marks = Counter[str](), Counter[str]()
    for sentence in labelled:
        for word, head, name in zip(sentence, sentence.heads, relations_of(sentence), strict=True):
            if name and head == 0:
                of_roots[name] += 1
            elif name and is_punctuation(word):
                of_marks[name] += 1
    root = max(of_roots, key=of_roots.__getitem__, default="root")
    return root, max(of_marks, key=of_marks.__getitem__, default="punct")

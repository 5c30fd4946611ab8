"""Sentences, and the files that hold them. Imports no torch."""

from pyro_flowsyntax.corpus.detection import FORMATS
from pyro_flowsyntax.corpus.reading import iter_corpus, read_corpus
from pyro_flowsyntax.corpus.sentence import UD_TAGS, Sentence
from pyro_flowsyntax.corpus.writing import write_corpus

__all__ = ["FORMATS", "UD_TAGS", "Sentence", "iter_corpus", "read_corpus", "write_corpus"]

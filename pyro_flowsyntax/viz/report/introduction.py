"""The report's first paragraph: which model was run on which corpus."""

from collections.abc import Sequence
from html import escape

from ...analysers.label_record import sentences_in
from ...analysers.parser import Parser
from ...analysers.tagger import Tagger
from ...corpus import Sentence
from .analysed import label_records, reads_gold_tags
from .markup import counted

_MAX_NAMES = 3


def name_of_corpus(names: Sequence[str]) -> str:
    """Return the names of the corpus's files as one phrase of plain text.

    >>> name_of_corpus(["a.txt", "b.txt", "c.txt", "d.txt", "e.txt"])
    'a.txt, b.txt, c.txt and 2 more'
    """
    phrase = ", ".join(names[:_MAX_NAMES])
    if len(names) > _MAX_NAMES:
        phrase += f" and {len(names) - _MAX_NAMES:,} more"
    return phrase


def introduction(
    analyser: Tagger | Parser, sentences: Sequence[Sentence], model_name: str, corpus_name: str
) -> str:
    """Return HTML that says what the model does, what it learned from, and what it was run on."""
    word_count = sum(len(sentence) for sentence in sentences)
    return (
        f"The {analyser.kind} <b>{escape(model_name)}</b> {_what_it_does(analyser)}. "
        f"{_what_it_learned_from(analyser)} "
        f"This page shows its work on <b>{escape(corpus_name)}</b>, which has "
        f"{_size(len(sentences), word_count)}."
    )


def _what_it_does(analyser: Tagger | Parser) -> str:
    finds_heads = "finds the word that each word depends on, which is called its head"
    if reads_gold_tags(analyser):
        return f"reads the corpus's own tags, and {finds_heads}"
    sorts_words = f"sorts words into {counted(len(set(analyser.tag_names)), 'class', 'classes')}"
    if isinstance(analyser, Parser):
        return f"{sorts_words}, and {finds_heads}"
    return sorts_words


def _what_it_learned_from(analyser: Tagger | Parser) -> str:
    statements = []
    size = analyser.corpus_size  # A model that its user trained has no record of it.
    if size:
        statements.append(f"It was trained on {_size(size['sentences'], size['words'])}.")
    labels = [label for record in label_records(analyser) for label in record.fingerprints]
    labelled_count = len(sentences_in(labels))
    if labelled_count:
        statements.append(f"It learned the labels of {counted(labelled_count, 'sentence')}.")
    elif size and not reads_gold_tags(analyser):
        statements.append("It was given no labelled sentences.")
    return " ".join(statements)


def _size(sentence_count: int, word_count: int) -> str:
    return f"{counted(sentence_count, 'sentence')} of {counted(word_count, 'word')} in all"

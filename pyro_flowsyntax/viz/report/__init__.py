"""One self-contained HTML page on what a tagger or a parser has learned.

This file decides which sections the page has. `introduction`, `scores`, `word_classes` and
`figures` make them, with `markup`.
"""

import os
from collections.abc import Iterator, Sequence
from html import escape

from ... import __version__
from ...analysers.parser import Parser
from ...analysers.tagger import Tagger
from ...corpus import Sentence
from ...corpus.tokenisation.settings import Tokenisation
from ...errors import InputError
from ...files import atomic_write, check_output
from ..summary import example_sentences
from . import figures, markup, scores, word_classes
from .analysed import AnalysedCorpus, analyse, reads_gold_tags, split_off_learned
from .introduction import introduction, name_of_corpus

_UNDETERMINED_LANGUAGE = "und"


def write_report(
    analyser: Tagger | Parser,
    sentences: Sequence[Sentence],
    path: str | os.PathLike[str],
    split: bool = False,
    language: str | None = None,
    *,
    model_name: str,
    corpus_names: Sequence[str],
) -> None:
    """Tag or parse the sentences, and write an HTML page on the model and on the result.

    Args:
        analyser: A tagger or a parser that takes words.
        sentences: The corpus. If it has tags or heads, the result is scored against them.
        path: The file to write.
        split: Work through an over-long sentence in pieces, instead of refusing it.
        language: The code of the corpus's language, by which a browser chooses fonts. By
            default it is the language of the model's training text, if that is known.
        model_name: The name of the model's file.
        corpus_names: The names of the corpus's files or folders.

    Raises:
        InputError: If the corpus has no words, or the path cannot be written.
    """
    check_output(path)
    if not any(sentences):
        raise InputError("the corpus has no words")
    given_language = Tokenisation(language).language  # in its standard form: "fa" for "FAS"
    page_language = given_language or analyser.cutting.language or _UNDETERMINED_LANGUAGE

    corpus = analyse(analyser, sentences, split)
    corpus_name = name_of_corpus(corpus_names)
    opening = introduction(analyser, sentences, model_name, corpus_name)
    page = markup.document(
        page_language,
        title=escape(f"The {analyser.kind} {model_name} on {corpus_name}"),
        introduction=f"{opening} The page was made by pyro_flowsyntax {__version__}.",
        sections=_sections(analyser, corpus, model_name),
    )
    with atomic_write(path) as file:
        file.write(page.encode("utf-8", "replace"))


def _sections(analyser: Tagger | Parser, corpus: AnalysedCorpus, model_name: str) -> Iterator[str]:
    held_out, learned = split_off_learned(analyser, corpus)
    # The sentences whose labels the model has learned would flatter it.
    shown = held_out if held_out.gold else learned
    which = "" if held_out.gold else " The model has learned the labels of these sentences."
    examples = example_sentences(shown.output, count=6, shortest=7, longest=14)
    # A parser without a tagger reads the corpus's own tags, and deserves no credit for them.
    predicts_tags = not reads_gold_tags(analyser)

    if predicts_tags:
        yield scores.tag_scores(held_out, learned)
    if isinstance(analyser, Parser):
        yield scores.tree_scores(held_out, learned)
    yield markup.section("Examples", _examples_note(analyser) + which, examples._repr_html_())
    yield word_classes.classes(corpus.classes)
    if predicts_tags:
        yield word_classes.names_file(analyser.tag_names, corpus.classes, model_name)
    yield figures.one_posterior(analyser, examples[0], corpus.classes)
    if predicts_tags:
        yield figures.confusion_matrix(shown.gold, shown.classes, corpus.classes, which)
    yield figures.prior_tables(analyser, corpus.classes)
    yield figures.vector_spaces(analyser, corpus.gold, corpus.classes)
    yield figures.learning_curve(analyser)


def _examples_note(analyser: Tagger | Parser) -> str:
    note = (
        "These are the model's own analyses. The sentences were chosen by their length, and not "
        "by how well it did. Each word has its tags under it."
    )
    if isinstance(analyser, Parser):
        note += (
            " An arrow runs from a head to its dependent, and any relation is written at its tip."
            " An arrow that leaves the end of a line goes on in the next, at the same height."
        )
    return note

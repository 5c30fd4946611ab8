"""What taggers and parsers return."""

import sys
from collections.abc import Callable, Iterable
from typing import Literal, Protocol, SupportsIndex, overload

from ..corpus.drawing.html import to_html
from ..corpus.drawing.terminal import TO_ASCII, to_text
from ..corpus.labels import has_relations
from ..corpus.sentence import Sentence, as_sentence

_SHOWN = 20


class _Printer(Protocol):
    def text(self, text: str) -> None: ...


class Analyses(list[Sentence]):
    """The input sentences, in order, with their tags and, from a parser, their trees.

    `write_corpus` and the `evaluate_` functions take it as it is. `print` draws the first 20
    sentences, and so does Jupyter; slice it to see others. A tree is drawn with its
    relations, unless they are all root, punct or dep.

    >>> sentence = Sentence(["Owls", "hunt", "mice"]).with_tags(["7", "12", "7"])
    >>> print(Analyses([sentence.with_heads([2, 0, 2])]))
       ┌─> 7   Owls
    ──>┼── 12  hunt
       └─> 7   mice
    >>> sentence = sentence.with_tags(["NOUN", "VERB", "NOUN"], "upos")
    >>> print(Analyses([sentence.with_heads([2, 0, 2], ["nsubj", "root", "obj"])], show_upos=True))
       ┌─> nsubj  NOUN  7   Owls
    ──>┼── root   VERB  12  hunt
       └─> obj    NOUN  7   mice

    Args:
        sentences: The analysed sentences.
        show_heads: Whether to draw trees. A tagger turns this off, since any heads in its output
            are the input's own.
        show_upos: Whether to draw UPOS as each word's tag, with its class from XPOS second. An
            analyser turns this on if it predicted UPOS, which is otherwise the input's own.
        tag_column: Where the model's tags are. That is UPOS if XPOS has a language's own tags.
    """

    def __init__(
        self,
        sentences: Iterable[Sentence] = (),
        *,
        show_heads: bool = True,
        show_upos: bool = False,
        tag_column: Literal["upos", "xpos"] = "xpos",
    ) -> None:
        super().__init__(map(as_sentence, sentences))
        self.show_heads = show_heads
        self.show_upos = show_upos
        self.tag_column = tag_column

    def with_sentences(self, sentences: Iterable[Sentence]) -> "Analyses":
        """Return other sentences as analyses that are drawn in the same way as these."""
        return Analyses(
            sentences,
            show_heads=self.show_heads,
            show_upos=self.show_upos,
            tag_column=self.tag_column,
        )

    @overload
    def __getitem__(self, index: SupportsIndex) -> Sentence: ...
    @overload
    def __getitem__(self, index: slice) -> "Analyses": ...
    def __getitem__(self, index: SupportsIndex | slice) -> "Sentence | Analyses":
        if isinstance(index, slice):
            return self.with_sentences(super().__getitem__(index))
        return super().__getitem__(index)

    def __str__(self) -> str:
        drawings = self._draw(to_text)
        return _printable("\n\n".join(drawings + self._closing_notes()))

    def _repr_pretty_(self, printer: _Printer, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        drawings = self._draw(to_html)
        return "".join(drawings + [f"<p>{note}</p>" for note in self._closing_notes()])

    def _draw(self, draw: Callable[[Sentence, bool, bool, bool], str]) -> list[str]:
        """Return what `to_text` or `to_html` makes of each sentence that is shown."""
        shown = self[:_SHOWN]
        show_relations = has_relations(shown)
        return [
            draw(sentence, self.show_heads, self.show_upos, show_relations) for sentence in shown
        ]

    def _closing_notes(self) -> list[str]:
        if not self:
            return ["no sentences"]
        return [f"... and {len(self) - _SHOWN:,} more"] if len(self) > _SHOWN else []

    @property
    def tags(self) -> list[list[str | None]]:
        """Each sentence's tags or classes: from XPOS, unless that has a language's own tags."""
        return [list(getattr(sentence, self.tag_column)) for sentence in self]

    @property
    def heads(self) -> list[list[int | None]]:
        """Each sentence's heads, counting from 1, with 0 for the root."""
        return [list(sentence.heads) for sentence in self]


def _printable(drawing: str) -> str:
    """Return the drawing, in characters that standard output can encode.

    On Windows, redirected output is in an encoding such as cp1252. It has no box characters, and
    may lack a word's letters, which then become escapes.
    """
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        drawing.encode(encoding)
    except UnicodeEncodeError:
        return drawing.translate(TO_ASCII).encode(encoding, "backslashreplace").decode(encoding)
    return drawing

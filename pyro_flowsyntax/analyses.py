"""What taggers and parsers return."""

from .corpus import Sentence


class Analyses(list[Sentence]):
    """The input sentences, in order, with their tags in XPOS and, from a parser, their heads.

    `write_corpus` and the `evaluate_` functions take it as it is.
    """

    @property
    def tags(self) -> list[list[str]]:
        return [[str(tag) for tag in sentence.xpos] for sentence in self]

    @property
    def heads(self) -> list[list[int | None]]:
        """Counting from 1, with 0 for the root."""
        return [list(sentence.heads) for sentence in self]

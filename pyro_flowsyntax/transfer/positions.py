"""Where each word stands in its sentence, for a text that is stored as one flat list of words."""

import torch
from torch import Tensor


class Positions:
    """The position of each of N words in its sentence.

    Args:
        lengths: [sentences], the number of words in each.

    Attributes:
        sentence: [N], the index of the word's sentence.
        sentence_length: [N], the length of that sentence.
        words_before: [N], the number of words before it in that sentence.
        words_after: [N], the number of words after it.
    """

    def __init__(self, lengths: Tensor) -> None:
        starts = lengths.cumsum(0) - lengths
        self.sentence = torch.arange(len(lengths)).repeat_interleave(lengths)
        self.sentence_length = lengths[self.sentence]
        self.words_before = torch.arange(len(self.sentence)) - starts[self.sentence]
        self.words_after = self.sentence_length - 1 - self.words_before

    def neighbour(self, values: Tensor, offset: int, outside: float) -> Tensor:
        """Return, for each word, the value of the word `offset` places to its right.

        Args:
            values: [N, ...], one for each word.
            offset: The distance, which is negative for a word to the left.
            outside: The value where the sentence has no such word.

        >>> Positions(torch.tensor([2, 3])).neighbour(torch.tensor([1, 2, 3, 4, 5]), 1, 0).tolist()
        [2, 0, 4, 5, 0]
        """
        room = self.words_after if offset > 0 else self.words_before
        in_sentence = room >= abs(offset)
        other_axes = [1] * (values.dim() - 1)
        return values.roll(-offset, 0).where(in_sentence.view(-1, *other_axes), outside)

    def offsets(self, heads: Tensor) -> Tensor:
        """Return [N], each head's position minus its word's, and 0 for a root or an unknown head.

        The heads [N] count from 1.
        """
        return (heads - 1 - self.words_before).where(heads > 0, 0)

    def edge_flags(self, distance: int) -> Tensor:
        """Return [N, 2], which is 1 for the word this far from the first, and from the last."""
        flags = torch.stack([self.words_before == distance, self.words_after == distance], 1)
        return flags.to(torch.get_default_dtype())

    def relative(self) -> Tensor:
        """Return [N], from near 0 for a sentence's first word to near 1 for its last."""
        return (self.words_before + 0.5) / self.sentence_length

"""The four facts of word order that a grammar sketch gives, and estimates of the missing ones."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor

from ..errors import InputError

# The facts, in the network's order. It reads the first name of a pair as 1, and the second as -1.
WORD_ORDERS = (
    ("verb-object", "object-verb"),
    ("prepositions", "postpositions"),
    ("noun-adjective", "adjective-noun"),
    ("noun-genitive", "genitive-noun"),
)
# In a new language, odds of under twenty to one are often wrong. This odd power takes such an
# expected value most of the way to 0, and hardly changes a sure one.
_DOUBT = 5
_TWO_TO_ONE = (1 / 3) ** _DOUBT  # the estimate of a fact at those odds


def as_facts(order: Sequence[str]) -> Tensor:
    """Return the network's input [4] for these names from `WORD_ORDERS`. A missing fact is 0.

    Raises:
        InputError: If a name is unknown, or two names contradict each other.

    >>> as_facts(["postpositions", "verb-object"]).tolist()
    [1.0, -1.0, 0.0, 0.0]
    """
    for name in order:
        if not any(name in pair for pair in WORD_ORDERS):
            choices = ", ".join("|".join(pair) for pair in WORD_ORDERS)
            raise InputError(f"unknown word order {name!r}: choose from {choices}")

    facts = torch.zeros(len(WORD_ORDERS), dtype=torch.float32)
    for index, (first, second) in enumerate(WORD_ORDERS):
        if first in order and second in order:
            raise InputError(f"the word order cannot be both {first} and {second}")
        if first in order:
            facts[index] = 1
        elif second in order:
            facts[index] = -1
    return facts


def merged_word_order(old: Sequence[str], new: Sequence[str]) -> tuple[str, ...]:
    """Return the new facts, and those old ones that concern something else.

    >>> merged_word_order(["verb-object", "prepositions"], ["object-verb"])
    ('object-verb', 'prepositions')
    """
    settled = {fact for pair in WORD_ORDERS if set(pair) & set(new) for fact in pair}
    return (*new, *(fact for fact in old if fact not in settled))


class WordOrder(NamedTuple):
    """What is known of a language's word order.

    Attributes:
        stated: The names, from `WORD_ORDERS`, that the user gave.
        estimates: The doubted expected value of each other fact, from -1 to 1.
            A stated fact has 0.
    """

    stated: tuple[str, ...] = ()
    estimates: tuple[float, ...] = (0.0,) * len(WORD_ORDERS)

    @classmethod
    def from_log_odds(cls, stated: Sequence[str], log_odds: Tensor) -> Self:
        """Return the order, given the log odds [4] that each fact is 1 and not -1."""
        expected_values = (log_odds / 2).tanh()  # P(1) - P(-1)
        estimates = (expected_values**_DOUBT).where(as_facts(stated) == 0, 0)
        return cls(tuple(stated), tuple(estimates.tolist()))

    def with_stated(self, names: Sequence[str]) -> "WordOrder":
        """Return the order with these facts in place of what it said on the same questions."""
        stated = merged_word_order(self.stated, names)
        estimates = torch.tensor(self.estimates).where(as_facts(stated) == 0, 0)
        return WordOrder(stated, tuple(estimates.tolist()))

    @property
    def facts(self) -> Tensor:
        """The network's input [4].

        No order is chosen. The network was trained on such expected values, and so has learned to
        average over the orders, each with its probability.
        """
        return as_facts(self.stated) + torch.tensor(self.estimates, dtype=torch.float32)

    @property
    def probable(self) -> list[str]:
        """The names of the estimated facts that have odds of over two to one.

        >>> WordOrder(estimates=(0.9, 0.001, -0.5, 0.0)).probable
        ['verb-object', 'adjective-noun']
        """
        return [
            first if estimate > 0 else second
            for (first, second), estimate in zip(WORD_ORDERS, self.estimates, strict=True)
            if abs(estimate) > _TWO_TO_ONE
        ]

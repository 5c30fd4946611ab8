"""Named tags from a few labelled sentences."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ..errors import InputError
from ..text.corpus import Sentence


def read_labels(labelled: Iterable[Any]) -> tuple[list[Sentence], list[tuple[str | None, ...]]]:
    """The sentences that hold any tag, and their tags: UPOS if there is any, else XPOS."""
    sentences = list(labelled)
    if not all(isinstance(sentence, Sentence) for sentence in sentences):
        raise InputError("`labelled` takes sentences from `read_corpus` or `Sentence.with_tags`")
    for column in "upos", "xpos":
        if tagged := [sentence for sentence in sentences if any(getattr(sentence, column))]:
            return tagged, [getattr(sentence, column) for sentence in tagged]
    raise InputError("the --labelled sentences have no tags")


def share_states(tags: Iterable[Iterable[str | None]], states: int | None, usual: int) -> list[str]:
    """Each state's name. Every tag owns a state, and the commoner ones own several."""
    counts = Counter(tag for row in tags for tag in row if tag is not None)
    if len(counts) < 2:
        raise InputError("the --labelled sentences need at least two different tags")
    if states is not None and states < len(counts):
        raise InputError(
            f"the --labelled sentences have {len(counts)} tags; raise --states to that"
        )
    owned = dict.fromkeys(sorted(counts), 1)
    for _ in range((states or max(usual, 2 * len(counts))) - len(counts)):
        owned[max(owned, key=lambda tag: counts[tag] ** 0.7 / (owned[tag] + 0.5))] += 1
    return [tag for tag, number in owned.items() for _ in range(number)]

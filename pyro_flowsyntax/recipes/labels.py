"""Named tags from a few labelled sentences."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ..errors import InputError
from ..text.corpus import Sentence


def with_tags(labelled: Iterable[Sentence]) -> list[Sentence]:
    """The sentences that hold any tag."""
    sentences = list(labelled)
    if not all(isinstance(sentence, Sentence) for sentence in sentences):
        raise InputError("`labelled` takes sentences from `read_corpus` or `Sentence.with_tags`")
    tagged = [s for s, tags in zip(sentences, tags_of(sentences), strict=True) if any(tags)]
    if not tagged:
        raise InputError("the `labelled` sentences have no tags")
    return tagged


def tags_of(sentences: Sequence[Sentence]) -> list[tuple[str | None, ...]]:
    """UPOS if there is any, else XPOS."""
    universal = any(any(sentence.upos) for sentence in sentences)
    return [sentence.upos if universal else sentence.xpos for sentence in sentences]


def share_states(tags: Iterable[Iterable[str | None]], states: int | None, usual: int) -> list[str]:
    """Each state's name. Every tag owns a state, and the commoner ones own several."""
    counts = Counter(tag for row in tags for tag in row if tag is not None)
    if len(counts) < 2:
        raise InputError("the `labelled` sentences need at least two different tags")
    if states is not None and states < len(counts):
        raise InputError(
            f"the `labelled` sentences have {len(counts)} tags; raise `states` to that"
        )
    owned = dict.fromkeys(sorted(counts), 1)
    for _ in range((states or max(usual, 2 * len(counts))) - len(counts)):
        owned[max(owned, key=lambda tag: counts[tag] ** 0.7 / (owned[tag] + 0.5))] += 1
    return [tag for tag, number in owned.items() for _ in range(number)]

"""Writing UD's tags beside a model's numbered classes, with the tagger that a network taught."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from ..corpus import UD_TAGS, Sentence
from ..corpus.sentence import is_ordered_collection
from ..training.data import Dataset
from .inputs import Known, clamp_tags
from .output import write_column
from .tag_scorers import WordListScorer
from .teacher import TagFeatures

Rows = Sequence[Sequence[str | None] | None]  # for each sentence, a tag or None for each word

_LEAST_SUPPORT = 0.1  # It is 0 or 1, unless the dictionary's tags have meanings that are estimated.


class TagDecoder(Protocol):
    """The part of a `Tagger` that writing UPOS needs."""

    names: list[str]

    @property
    def dictionary(self) -> WordListScorer | None: ...

    def best_states(self, words: Dataset, scores: Tensor | None) -> Tensor: ...

    def confidence_in(self, states: Tensor, words: Dataset, scores: Tensor | None) -> Tensor: ...


def leaves_upos_open(names: Sequence[str]) -> bool:
    """Whether classes with these names need a second tagger to fill UPOS.

    They do not if they all have UD's names, nor if the user has a tag set of their own.
    """
    others = set(names) - UD_TAGS
    return bool(others) and all(map(str.isdecimal, others))


def split_known(known: Known, names: Sequence[str]) -> tuple[Known, Rows | None]:
    """Return the known tags that are classes, and apart from them those that are only UD's."""
    upos_only = UD_TAGS - set(names)

    def is_upos(tag: object) -> bool:
        return isinstance(tag, str) and tag in upos_only

    if known is None or not is_ordered_collection(known):
        return known, None
    classes: list = list(known)
    upos: list = [None] * len(classes)
    for number, row in enumerate(classes):
        if isinstance(row, list | tuple | np.ndarray) and any(map(is_upos, row)):
            classes[number] = [None if is_upos(tag) else tag for tag in row]
            upos[number] = [str(tag) if is_upos(tag) else None for tag in row]
    return classes, upos if any(upos) else None


def with_best_states(features: TagFeatures, ud_tagger: TagDecoder) -> TagFeatures:
    """Return the features with their tags decoded, so that `write_upos` need not repeat that."""
    return replace(features, best_states=ud_tagger.best_states(features.words, features.scores))


def write_upos(
    tagged: Sequence[Sentence],
    ud_tagger: TagDecoder,
    features: TagFeatures,
    given: Rows | None,
    is_guess: Tensor | None,
) -> list[Sentence]:
    """Return the sentences with UPOS filled.

    A class that has one of UD's names gives that name, unless the dictionary rules it out for the
    word. Such a word gets the predicted tag in XPOS too.

    Args:
        tagged: Sentences of N tokens in all, with their classes in XPOS.
        ud_tagger: The tagger over UD's tags.
        features: Its features of the sentences.
        given: The UPOS tags to hold fixed.
        is_guess: [N], the tokens that have only chance's confidence. If it is None, no confidence
            is written.
    """
    rows = given or [None] * len(tagged)
    fixed = [row or [None] * len(sentence) for row, sentence in zip(rows, tagged, strict=True)]
    words, states = features.words, features.best_states
    has_named_class = not UD_TAGS.isdisjoint(chain.from_iterable(s.xpos for s in tagged))
    if has_named_class and ud_tagger.dictionary:
        tagged = _without_ruled_out_names(tagged, ud_tagger.dictionary, ud_tagger.names)
    if given is not None or has_named_class:
        known = [
            [_first_ud_tag(*tags) for tags in zip(row, sentence.xpos, strict=True)]
            for row, sentence in zip(fixed, tagged, strict=True)
        ]
        words = clamp_tags(words, known, ud_tagger.names)
        states = None  # Any that were kept were decoded without these tags.
    if states is None:
        states = ud_tagger.best_states(words, features.scores)

    tags = [ud_tagger.names[state] for state in states.tolist()]
    confidence = None
    if is_guess is not None:
        unclamped = replace(features.words, allowed=None)
        confidence = ud_tagger.confidence_in(states, unclamped, features.scores)
        confidence[is_guess] = 1 / len(UD_TAGS)
    if given is not None:
        all_fixed = list(chain.from_iterable(fixed))
        tags = [old or new for old, new in zip(all_fixed, tags, strict=True)]
        if confidence is not None:
            confidence[torch.tensor([tag is not None for tag in all_fixed])] = 1
    if has_named_class and ud_tagger.dictionary:
        classes = chain.from_iterable(sentence.xpos for sentence in tagged)
        corrected = [name or tag for name, tag in zip(classes, tags, strict=True)]
        tagged = write_column(tagged, "xpos", corrected, None)
    return write_column(tagged, "upos", tags, confidence)


def _without_ruled_out_names(
    tagged: Sequence[Sentence], dictionary: WordListScorer, names: Sequence[str]
) -> list[Sentence]:
    """Return the sentences without those UD tags in XPOS that the dictionary does not support."""
    is_supported = iter((dictionary.support(tagged) > _LEAST_SUPPORT).tolist())  # [N, K]
    result = []
    for sentence in tagged:
        kept = [
            None if tag in names and not row[names.index(tag)] else tag
            for tag, row in zip(sentence.xpos, is_supported, strict=False)
        ]
        result.append(sentence.with_tags(kept))
    return result


def _first_ud_tag(*tags: str | None) -> str | None:
    return next((tag for tag in tags if tag in UD_TAGS), None)

"""The lists of words that guide a taught tagger: a dictionary, named classes, a related treebank.

Each becomes a `WordListScorer`. A model keeps its lists, and later rounds of training use them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import torch
from torch import Tensor

from ..analysers.tag_scorers import ListSource, WordListScorer
from ..analysers.tagger import Tagger
from ..corpus import UD_TAGS, Sentence
from ..corpus.ud_tags import ud_tags_meant_by
from ..corpus.word_list import (
    Entry,
    WordList,
    caseless_form,
    exact_form,
    tags_in,
    with_tags_renamed,
)

WordLists = Mapping[ListSource, WordList]

_DOUBT = {"dictionary": 0.001, "classes": 0.3}  # That of a related treebank is estimated.
_LEAST_BY_CHANCE = 0.25  # of the words that a related language spells alike
_RARE_TAG = 0.05  # of a word's commonest tag; a rarer one is left out of its entries
_EM_ITERATIONS = 4
_PSEUDO_COUNT = 10.0  # for each state, so that a rare one does not seem typical of any tag


def saved_word_lists(tagger: Tagger | None) -> dict[ListSource, WordList]:
    """Return the lists that a tagger was trained with, under the names that its tags have now."""
    if tagger is None or tagger.taught is None:
        return {}
    renamed = tagger.label_record.renamed_tags
    return {
        scorer.source: with_tags_renamed(scorer.entries, renamed)
        for scorer in tagger.taught.scorers
        if isinstance(scorer, WordListScorer)
    }


def class_names_of(tagger: Tagger) -> frozenset[str]:
    """Return the names that the user has given to induced classes."""
    if tagger.teacher or tagger.label_record.fingerprints:
        return frozenset()  # Its names come from labels.
    return frozenset(name for name in tagger.names if not name.isdecimal())


def list_of_named_classes(tagger: Tagger, text: Sequence[Sentence]) -> WordList:
    """Return the words of the text that mostly fall in named classes, with those names."""
    states = tagger.best_states(tagger.observations(text, None, None)).tolist()
    names = [None if name.isdecimal() else name for name in tagger.names]
    return _list_of_tokens(chain.from_iterable(text), [names[state] for state in states])


def list_of_treebank(treebank: Sequence[Sentence]) -> WordList:
    """Return the words of sentences whose tags are in XPOS, with those tags."""
    tags = chain.from_iterable(sentence.xpos for sentence in treebank)
    return _list_of_tokens(chain.from_iterable(treebank), tags)


def _list_of_tokens(words: Iterable[str], tags: Iterable[str | None]) -> WordList:
    """Return sorted entries, whose weights are relative to the word's commonest tag."""
    counts: dict[str, Counter[str | None]] = defaultdict(Counter)
    for word, tag in zip(words, tags, strict=True):
        counts[exact_form(word)][tag] += 1
    entries = []
    for word, of_word in counts.items():
        [(commonest, most)] = of_word.most_common(1)
        for tag, count in of_word.items():
            if commonest and tag and count >= _RARE_TAG * most:
                entries.append(Entry(word, tag, None, round(count / most, 2)))
    return tuple(sorted(entries))


def word_list_scorer(
    source: ListSource,
    entries: WordList,
    names: Sequence[str],
    text: Sequence[Sentence],
    beliefs: Tensor,
    labelled: Sequence[Sentence],
) -> WordListScorer:
    """Return the scorer of one list.

    Args:
        source: Where the list comes from.
        entries: The list.
        names: The name of each of the tagger's K states.
        text: N tokens of the language.
        beliefs: [N, K], their distribution over the states, without this list.
        labelled: The labelled sentences, with their tags in XPOS.
    """
    tags = sorted(tags_in(entries))
    meanings = torch.zeros(len(tags), len(names), dtype=torch.float32)
    for row, tag in enumerate(tags):
        meanings[row, _states_meant_by(tag, names)] = 1
    scorer = WordListScorer(source=source, entries=entries, tags=tags, meanings=meanings, doubt=1)

    words = list(chain.from_iterable(text))
    if not meanings.any(1).all():
        scorer = replace(scorer, meanings=_estimated_meanings(scorer, words, beliefs))
    doubt = _DOUBT.get(source) or _estimated_doubt(scorer, words, beliefs)
    return replace(
        scorer,
        doubt=doubt,
        confirmed=_confirmed_states(labelled, entries, names),
        proper_names=[state for state, name in enumerate(names) if name == "PROPN"],
    )


def _states_meant_by(tag: str, names: Sequence[str]) -> list[int]:
    """Return the states that have this name, or else those for which it is a usual abbreviation."""
    meant = {tag}
    if tag not in names and UD_TAGS.issuperset(names):
        meant = set(ud_tags_meant_by(tag))
    return [state for state, name in enumerate(names) if name in meant]


def _estimated_meanings(scorer: WordListScorer, words: Sequence[str], beliefs: Tensor) -> Tensor:
    """Return the scorer's meanings [T, K], with a row for each tag that the tagger does not have.

    That row is P(tag | state), scaled so that its largest value is 1. EM estimates it from what
    the tagger believes about the words that have the tag.
    """
    types: dict[str, int] = {}
    token_types = torch.tensor([types.setdefault(word, len(types)) for word in words])
    tag_weights = scorer.tag_weights(list(types))  # [V, T]
    is_listed = tag_weights.any(1)[token_types]
    token_types, beliefs = token_types[is_listed], beliefs[is_listed]

    is_known = scorer.meanings.any(1, keepdim=True)
    meanings = scorer.meanings.where(is_known, 1.0)
    for _ in range(_EM_ITERATIONS):
        support = (tag_weights @ meanings)[token_types]  # [N, K]
        evidence = (beliefs * support).sum(1, keepdim=True).clamp(min=1e-6)
        by_type = beliefs.new_zeros(len(types), beliefs.size(1))
        by_type.index_add_(0, token_types, beliefs / evidence)
        counts = meanings * (tag_weights.T @ by_type)  # [T, K], expected
        likelihood = counts / (counts.sum(0) + _PSEUDO_COUNT) + 1e-9
        meanings = scorer.meanings.where(is_known, likelihood / likelihood.amax(1, keepdim=True))
    return meanings


def _estimated_doubt(scorer: WordListScorer, words: Sequence[str], beliefs: Tensor) -> float:
    """Return the doubt under which the list agrees best with the beliefs about its words.

    A word of another language is either the same word, or is spelled alike by chance, and then
    has a tag that says nothing. This finds the likeliest share of each kind among the word types.
    """
    first_token = {word: token for token, word in reversed(list(enumerate(words)))}
    types = [word for word in first_token if any(map(str.isalpha, word))]
    support = scorer.tag_weights(types) @ scorer.meanings  # [V, K]
    is_listed = support.any(1)
    if not is_listed.any():
        return 1.0
    support = support[is_listed]
    beliefs = beliefs[torch.tensor([first_token[word] for word in types])][is_listed]
    # How much better each word's tags fit the word itself than they fit just any of the words.
    fit = (support * beliefs).sum(1) / (support @ beliefs.mean(0)).clamp(min=1e-6)
    shares = torch.linspace(0, 1 - _LEAST_BY_CHANCE, 100)[:, None]
    log_likelihood = (shares * fit + 1 - shares).log().sum(1)
    by_chance = 1 - float(shares[log_likelihood.argmax()])
    return by_chance**2  # The beliefs have errors of their own, which make that share too high.


def _confirmed_states(
    labelled: Sequence[Sentence], entries: WordList, names: Sequence[str]
) -> list[tuple[str, int]]:
    listed = {caseless_form(entry.word) for entry in entries}
    seen = {
        (caseless_form(word), tag)
        for sentence in labelled
        for word, tag in zip(sentence, sentence.xpos, strict=True)
    }
    return sorted(
        (word, state)
        for word, tag in seen
        for state, name in enumerate(names)
        if name == tag and word in listed
    )

"""The examples that the shipped networks train on: variants of a treebank, as features."""

from collections import Counter
from collections.abc import Iterable, Iterator, Set
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from treebank_variants import (
    Tree,
    Word,
    better_classes,
    invented_language,
    logographic_spellings,
    rearranged,
    worse_classes,
)

from pyro_flowsyntax.corpus.punctuation import is_punctuation
from pyro_flowsyntax.transfer.arc_features import fit_statistics, pair_features, word_features
from pyro_flowsyntax.transfer.arc_network import FACTS
from pyro_flowsyntax.transfer.labels import RELATIONS, TAGS
from pyro_flowsyntax.transfer.tokens import describe_tokens

# The variants of each treebank. Many small ones teach more than a few large ones.
STATISTICS_WORDS = 9_000, 26_000  # the range of a variant's size
TRAINING_WORDS = 2500  # of those, the most that become examples
MIN_LENGTH, MAX_LENGTH = 2, 40  # of an example
# The share of the variants that have each property.
GOLD_TAGS_SHARE = 0.05
WORSE_CLASSES_SHARE = 0.1
CHANGED_CLASSES_SHARE = 0.35  # worse or better
REAL_LANGUAGE_SHARE = 0.4
CASELESS_SHARE = 0.4
LOGOGRAPHIC_SHARE = 0.15

# The facts of word order, as `WORD_ORDERS` numbers them.
VERB_OBJECT, ADPOSITION_NOUN, NOUN_ADJECTIVE, NOUN_GENITIVE = range(FACTS)
# An order is a fact if it is this many times as frequent as its opposite, and by this margin.
DOMINANCE_RATIO, DOMINANCE_MARGIN = 2, 5


class Examples(NamedTuple):
    """B sentences of one length T, without punctuation."""

    words: Tensor  # [B, T, WORD_FEATURES]
    pairs: Tensor  # [B, T, T, PAIR_FEATURES]
    facts: Tensor  # [B, FACTS], the word order of each sentence's language
    heads: Tensor  # [B, T], counting from 1, with 0 for the root
    tags: Tensor  # [B, T], the ids of the gold tags
    relations: Tensor  # [B, T], the ids of the gold relations
    sources: Tensor  # [B, T], as `Word.source`


def treebank_examples(
    tagged_copies: list[list[Tree]], variants: int, rng: Random, sources: Set[int] | None = None
) -> list[Examples]:
    """Return examples from many variants of a treebank, with one entry for each length.

    Args:
        tagged_copies: The treebank's `taggings`.
        variants: How many variants to draw.
        rng: The source of the draws.
        sources: If given, only the sentences with these tokens become examples.
    """
    groups: list[Examples] = []
    for _ in range(variants):
        is_logographic = rng.random() < LOGOGRAPHIC_SHARE
        trees = variant(tagged_copies, is_logographic, rng)
        groups += examples(trees, spellings(trees, is_logographic, rng), sources)
    return joined_by_length(groups)


def joined_by_length(groups: Iterable[Examples]) -> list[Examples]:
    """Return the same examples, with one entry for each length of sentence."""
    by_length: dict[int, list[Examples]] = {}
    for group in groups:
        by_length.setdefault(group.heads.size(1), []).append(group)
    return [
        Examples(*(torch.cat(field) for field in zip(*by_length[length], strict=True)))
        for length in sorted(by_length)
    ]


def variant(tagged_copies: list[list[Tree]], is_logographic: bool, rng: Random) -> list[Tree]:
    """Return a shuffled sample of a treebank's `taggings`, or a language made from that sample."""
    *with_induced_classes, with_gold_tags = tagged_copies
    trees = with_gold_tags if rng.random() < GOLD_TAGS_SHARE else rng.choice(with_induced_classes)

    share = rng.uniform(*STATISTICS_WORDS) / sum(len(tree) for tree in trees)
    trees = rng.sample(trees, round(min(share, 1) * len(trees)))

    words = [word for tree in trees for word in tree]
    draw = rng.random()
    if is_logographic or draw < WORSE_CLASSES_SHARE:
        trees = with_classes(trees, worse_classes(words, rng))
    elif draw < CHANGED_CLASSES_SHARE:
        trees = with_classes(trees, better_classes(words, rng))

    if rng.random() < REAL_LANGUAGE_SHARE:
        return trees
    return invented_language(trees, rng)


def with_classes(trees: list[Tree], new_classes: dict[str, int]) -> list[Tree]:
    """Return the trees with a new class for each form that is in `new_classes`."""

    def reclassified(word: Word) -> Word:
        return word._replace(state=new_classes[word.form]) if word.form in new_classes else word

    return [[reclassified(word) for word in tree] for tree in trees]


def spellings(trees: list[Tree], is_logographic: bool, rng: Random) -> list[list[str]]:
    """Return the words as they are, or as a script without capitals or letters would have them."""
    forms = [[word.form for word in tree] for tree in trees]
    if is_logographic or rng.random() < CASELESS_SHARE:
        forms = [[form.lower() for form in sentence] for sentence in forms]
    if not is_logographic:
        return forms
    words = [form for sentence in forms for form in sentence if form.isalpha()]
    respelled = logographic_spellings(words, rng)
    return [[respelled.get(form, form) for form in sentence] for sentence in forms]


def fact_of(word: Word, tree: Tree) -> int | None:
    """Return the fact of word order for which this word's arc is evidence, if there is one."""
    if word.relation == "obj":
        return VERB_OBJECT
    if word.relation == "case" and word.tag == "ADP":
        return ADPOSITION_NOUN
    if word.relation == "amod" and tree[word.head].tag == "NOUN":
        return NOUN_ADJECTIVE
    if word.relation == "nmod" and tree[word.head].tag == "NOUN":
        return NOUN_GENITIVE
    return None


def word_order(trees: list[Tree]) -> list[int]:
    """Return each fact as 1 if the order of its name dominates, -1 if the opposite does, or 0."""
    head_first: Counter[int | None] = Counter()
    head_last: Counter[int | None] = Counter()
    for tree in trees:
        for index, word in enumerate(tree):
            counts = head_first if word.head < index else head_last
            counts[fact_of(word, tree)] += 1

    facts = []
    for fact in range(FACTS):
        as_named, opposite = head_first[fact], head_last[fact]
        if fact == ADPOSITION_NOUN:  # In UD, the adposition is the dependent.
            as_named, opposite = opposite, as_named
        if as_named >= DOMINANCE_RATIO * opposite + DOMINANCE_MARGIN:
            facts.append(1)
        elif opposite >= DOMINANCE_RATIO * as_named + DOMINANCE_MARGIN:
            facts.append(-1)
        else:
            facts.append(0)
    return facts


def examples(
    trees: list[Tree], forms: list[list[str]], sources: Set[int] | None
) -> Iterator[Examples]:
    """Yield the first sentences of a variant, by length, described by the statistics of them all.

    Args:
        trees: The variant.
        forms: The spelling of its words.
        sources: As for `treebank_examples`.
    """
    classes = torch.tensor([word.state for tree in trees for word in tree])
    is_word = torch.tensor([not is_punctuation(form) for sentence in forms for form in sentence])
    tokens = describe_tokens(forms, classes, is_word)
    statistics = fit_statistics(tokens, int(classes.max()) + 1)
    facts = torch.tensor(word_order(trees)).float()

    is_usable = (tokens.lengths >= MIN_LENGTH) & (tokens.lengths <= MAX_LENGTH)
    if sources is not None:
        is_usable &= torch.tensor([any(word.source in sources for word in tree) for tree in trees])
    usable_words_so_far = tokens.lengths.where(is_usable, 0).cumsum(0)
    chosen = (is_usable & (usable_words_so_far <= TRAINING_WORDS)).nonzero()[:, 0]
    chosen_tokens = tokens.select(chosen)
    features = word_features(statistics, chosen_tokens).half()
    features_by_sentence = features.split(chosen_tokens.lengths.tolist())

    def without_punctuation(sentence: int) -> Tree:
        kept = [index for index, form in enumerate(forms[sentence]) if not is_punctuation(form)]
        return rearranged(trees[sentence], kept)

    for group in chosen_tokens.by_length():
        gold_trees = [without_punctuation(sentence) for sentence in chosen[group].tolist()]
        yield Examples(
            words=torch.stack([features_by_sentence[index] for index in group.tolist()]),
            pairs=pair_features(statistics, chosen_tokens.select(group)).half(),
            facts=facts.expand(len(group), -1),
            heads=torch.tensor([[word.head + 1 for word in tree] for tree in gold_trees]),
            tags=torch.tensor([[TAGS.index(word.tag) for word in tree] for tree in gold_trees]),
            relations=torch.tensor([[relation_id(word) for word in tree] for tree in gold_trees]),
            sources=torch.tensor([[word.source for word in tree] for tree in gold_trees]),
        )


def relation_id(word: Word) -> int:
    return RELATIONS.index("root" if word.head < 0 else word.relation)

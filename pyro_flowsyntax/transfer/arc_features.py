"""Features of words and of pairs of words that mean the same in any language, and need no labels.

A network that is trained on some languages cannot read the words of another, nor the numbers of
its induced classes. It can read how they behave: "the" and "der" are both frequent, seldom end a
sentence, and precede a wide range of words. Nearly all the features are ratios to chance, so the
size of the corpus and the number of its classes matter little.

`fit_statistics` counts a text once. `word_features` and `pair_features` only look its tables up.
The network's weights depend on the order and the scale of the features.
"""

import torch
from torch import Tensor
from torch.nn.functional import embedding

from ..errors import InputError
from .associations import bigram_keys, bigram_table, class_pair_table, fit_with_neighbours
from .positions import Positions
from .profiles import Types, class_frequencies, class_profiles, observe, type_profiles
from .tokens import Tokens

# The statistics of a text, by the names under which a saved parser stores them.
Tables = dict[str, Tensor]

WORD_FEATURES = 167
PAIR_FEATURES = 10

_KEY_NAMES = "word", "ending", "beginning"  # the columns of `Tokens.keys`
_CLASS_FREQUENCY_SCALE = 4
_FLAG_SCALE = 2  # for flags that are seldom set
_MIN_LENGTH_DEVIATION = 0.1
_MAX_PAUSES = 2  # between two words; any more count as this many


def fit_statistics(tokens: Tokens, states: int) -> Tables:
    """Count the tables from which the features are looked up.

    Args:
        tokens: The tagged text, which must have at least one word.
        states: K, the number of classes.

    Returns:
        These tables. One with keys has a row for each key, and a last row for anything else.

        - `class`, `class_frequency`: each class's profile, and the mean frequency of its words.
        - `class_pairs`: the PMI of each two classes, at three distances.
        - `word`, `ending`, `beginning`: their profiles, with `word_keys` and so on.
        - `bigram`: the PMI of adjacent words, with `bigram_keys`.
        - `length`: the standard deviation and the mean of the words' log lengths.
    """
    if not len(tokens.classes):
        raise InputError("the text has no words, apart from punctuation")
    positions = Positions(tokens.lengths)
    class_pairs = class_pair_table(tokens.classes, positions, states)
    spellings = [Types.of(keys) for keys in tokens.keys.T]
    words = spellings[0]
    observations = observe(tokens, positions, words, class_pairs, states)

    statistics = {
        "class": class_profiles(tokens.classes, states, observations, spellings),
        "class_pairs": class_pairs,
        "class_frequency": class_frequencies(tokens.classes, states, observations),
    }
    for name, types in zip(_KEY_NAMES, spellings, strict=True):
        keys, profiles = type_profiles(types, observations)
        statistics[name] = profiles
        statistics[f"{name}_keys"] = keys

    keys, pmi = bigram_table(tokens, positions, words.counts[words.of_token])
    statistics["bigram"] = pmi
    statistics["bigram_keys"] = keys

    log_lengths = tokens.shape[:, 0]
    statistics["length"] = torch.stack(torch.std_mean(log_lengths, correction=0))

    # Half precision is enough, and halves what a saved parser holds.
    return {
        name: table.half() if table.is_floating_point() else table
        for name, table in statistics.items()
    }


def word_features(statistics: Tables, tokens: Tokens) -> Tensor:
    """Return the features [N, WORD_FEATURES] of each word, which depend only on its own sentence.

    Args:
        statistics: The result of `fit_statistics`.
        tokens: Any sentences, tagged with the same classes.
    """
    positions = Positions(tokens.lengths)
    spelling_profiles = [
        _look_up(statistics, name, keys)
        for name, keys in zip(_KEY_NAMES, tokens.keys.T, strict=True)
    ]
    pmi_with_next_word = _look_up(statistics, "bigram", bigram_keys(tokens, positions))
    pmi_with_previous_word = positions.neighbour(pmi_with_next_word, -1, 0)
    log_length, capital_and_digit = tokens.shape[:, :1], tokens.shape[:, 1:]
    length_deviation, mean_length = statistics["length"]
    columns = [
        statistics["class"][tokens.classes],
        _CLASS_FREQUENCY_SCALE * statistics["class_frequency"][tokens.classes] - 1,
        *spelling_profiles,
        fit_with_neighbours(statistics["class_pairs"], tokens.classes, positions),
        pmi_with_previous_word,
        pmi_with_next_word,
        (log_length - mean_length) / (length_deviation + _MIN_LENGTH_DEVIATION),
        _FLAG_SCALE * capital_and_digit,
        _FLAG_SCALE * tokens.marks.flatten(1),
        positions.edge_flags(0),
        positions.edge_flags(1),
        positions.relative(),
    ]
    return torch.column_stack(columns).float()


def pair_features(statistics: Tables, tokens: Tokens) -> Tensor:
    """Return the features [B, T dependent, T head, PAIR_FEATURES] of each pair of words.

    Args:
        statistics: The result of `fit_statistics`.
        tokens: B sentences that all have T words.
    """
    words = torch.arange(len(tokens.classes)).view(len(tokens.lengths), -1)  # [B, T]
    length = words.size(1)
    classes = tokens.classes[words]
    affix_keys = tokens.keys[words, 1:]  # [B, T, 2 (ending, beginning)]

    pmi = statistics["class_pairs"].float()  # [K earlier, K later, 3 distances]
    # A row for each pair of classes: their PMI in that order, and then in the reverse order.
    pmi_both_ways = torch.cat([pmi, pmi.transpose(0, 1)], -1).flatten(0, 1)
    pair_rows = classes[:, :, None] * len(pmi) + classes[:, None]  # [B, T, T]
    dependent_is_first = torch.ones(length, length, dtype=torch.bool).triu()
    rows_in_word_order = pair_rows.where(dependent_is_first, pair_rows.mT)

    same_class = classes[:, :, None] == classes[:, None]
    same_affixes = affix_keys[:, :, None] == affix_keys[:, None]  # a sign of agreement
    pauses_so_far = tokens.pauses[words, 0].cumsum(1)
    pauses_between = (pauses_so_far[:, :, None] - pauses_so_far[:, None]).abs()
    columns = [
        embedding(rows_in_word_order, pmi_both_ways),
        same_class[..., None],
        same_affixes,
        pauses_between.clamp(max=_MAX_PAUSES)[..., None],
    ]
    return torch.cat(columns, -1).float()


def _look_up(statistics: Tables, name: str, wanted: Tensor) -> Tensor:
    """Return the named table's row for each `wanted` key, or its last row for an unknown key."""
    keys = statistics[f"{name}_keys"]
    rows = torch.searchsorted(keys, wanted.contiguous())
    # A key beyond the largest gets the row after the end, where no key equals the padding.
    padded_keys = torch.cat([keys, keys.new_full((1,), -1)])
    is_known = padded_keys[rows] == wanted
    return statistics[name][rows.where(is_known, len(keys))]

"""Data augmentation for the shipped networks: synthetic languages, made from real treebanks.

Fifty languages are too few to learn from: few put the verb last, and none is like Chinese.
Moving dependents relation by relation (Wang and Eisner 2016) can make any word order. Unlike
mirroring a sentence, it keeps what all languages share, such as subjects that come early.

`invented_language` changes the word order and the words. `worse_classes` and `better_classes`
imitate taggers of other qualities. The shipped weights depend on the order of the random draws.
"""

from collections import Counter
from random import Random
from typing import NamedTuple


class Word(NamedTuple):
    """A word of a tree.

    Attributes:
        form: Its spelling.
        state: Its induced class.
        tag: Its gold UPOS tag.
        head: The index of its head, counting from 0, or `NO_HEAD` for the root.
        relation: Its UD relation, without any subtype.
        source: The number of the treebank's token that it comes from, or `NO_SOURCE`.
    """

    form: str
    state: int
    tag: str
    head: int
    relation: str
    source: int


NO_HEAD = NO_SOURCE = -1
Tree = list[Word]

# A word order: for each relation, the probability that the dependent follows its head. The key
# `nmod>case` means the `case` of a word that is an `nmod`, and takes precedence over `case`. A
# dependent whose relation is not listed stays on its side.
WordOrder = dict[str, float]
_PRECEDES, _FOLLOWS = 0.0, 1.0

# The probabilities of the basic choices, which go together roughly as in the world's languages.
_VERB_FINAL = 0.5
_GENITIVE_AGREES_WITH_OBJECT = {True: 0.75, False: 0.6}  # by whether the verb is final
_ADJECTIVE_FOLLOWS = {True: 0.7, False: 0.15}  # by whether the genitive follows
_RELATIVE_FOLLOWS = {True: 0.2, False: 0.45}  # if the genitive precedes, by whether verb-final
_ADPOSITION_AGREES_WITH_VERB = {  # by whether the verb is final, and whether the genitive follows
    (True, False): 0.92,
    (False, True): 0.92,
    (True, True): 0.25,
    (False, False): 0.65,
}
# The share of languages in which verbs precede their objects, but nouns follow all their modifiers.
# Those choices seldom meet by chance, and such languages are the hardest to recognise.
_HEAD_FINAL_NOUN_PHRASES_ONLY = 0.12
_EXCEPTION_RATES = [0, 0, 0.03, 0.12]  # A relation's share of exceptions is one of these.

# When a dependent changes sides, the dependents there are sorted into these layers, from the
# nearest to the head to the farthest. Other relations are in layer 0.
_LAYERS = {
    "fixed": -3,
    "flat": -3,
    "compound": -2,
    "amod": -1,
    "aux": -1,
    "cop": -1,
    "nsubj": 1,
    "case": 2,
    "mark": 2,
    "conj": 3,
    "parataxis": 3,
    "cc": 4,
    "punct": 5,
}

# The probability that a language has no function words of each kind.
_LACKS_RELATION = {"det": 0.4, "case": 0.12, "cop": 0.15, "aux": 0.15}
_HAS_FEW_ADPOSITIONS = 0.3
_FEW_ADPOSITIONS_DROP_RATE = 0.6

# The probability that a language splits words, and the range of the share that it then splits.
_SPLITS_NOUNS, _NOUN_SPLIT_RATES = 0.3, (0.2, 0.6)
_SPLITS_VERBS, _VERB_SPLIT_RATES = 0.4, (0.4, 1)
_MIN_SPLIT_NOUN_LETTERS = 5
_MIN_SPLIT_VERB_LETTERS = 4
_MIN_LETTERS_FOR_TWO_PARTICLES = 7
_PARTICLE_CLASSES = 4

_CHARACTERS = range(0x4E00, 0x4E00 + 2500)
_MAX_LETTERS_FOR_ONE_CHARACTER = 3

_MAX_RARE_COUNT = 10
_SCRAMBLE_RATES = 0.2, 0.7
_CORRECTION_RATE = 0.8


def rearranged(tree: Tree, order: list[int]) -> Tree:
    """Return the tree of the words whose indices are in `order`, in that order.

    A word whose head is left out is attached to its nearest ancestor that is kept.
    """
    new_index = {old: new for new, old in enumerate(order)}
    new_index[NO_HEAD] = NO_HEAD
    words = []
    for old in order:
        form, state, tag, head, relation, source = tree[old]
        while head not in new_index:
            head = tree[head].head
        words.append(Word(form, state, tag, new_index[head], relation, source))
    return words


def invented_language(trees: list[Tree], rng: Random) -> list[Tree]:
    """Return the trees in a random word order, and perhaps with words dropped or split."""
    first_new_state = 1 + max(word.state for tree in trees for word in tree)
    language = _draw_language(first_new_state, rng)
    return [_translate(tree, language, rng) for tree in trees]


class _Language(NamedTuple):
    """How a synthetic language differs from the treebank that it is made from."""

    word_order: WordOrder
    drop_rates: dict[str, float]  # by relation, the probability that a word is left out
    noun_split_rate: float  # the probability that a long noun becomes a compound
    verb_split_rate: float  # the probability that a long verb's ending becomes particles
    first_new_state: int  # Classes from this number up are free for the new words.


def _draw_language(first_new_state: int, rng: Random) -> _Language:
    word_order = _draw_word_order(rng)

    drop_rates = {}
    for relation, probability in _LACKS_RELATION.items():
        if _flip(probability, rng):
            drop_rates[relation] = 1.0
    if _flip(_HAS_FEW_ADPOSITIONS, rng):
        drop_rates.setdefault("case", _FEW_ADPOSITIONS_DROP_RATE)

    noun_split_rate = rng.uniform(*_NOUN_SPLIT_RATES)
    if not _flip(_SPLITS_NOUNS, rng):
        noun_split_rate = 0
    verb_split_rate = rng.uniform(*_VERB_SPLIT_RATES)
    if not _flip(_SPLITS_VERBS, rng) or word_order["aux"] == _PRECEDES:
        verb_split_rate = 0
    return _Language(word_order, drop_rates, noun_split_rate, verb_split_rate, first_new_state)


class _Typology(NamedTuple):
    """The basic choices of a word order. The middle three say what follows its noun."""

    verb_final: bool
    genitive_follows: bool
    adjective_follows: bool
    relative_follows: bool
    postpositions: bool


def _flip(probability: float, rng: Random) -> bool:
    """Return True with this probability."""
    return rng.random() < probability


def _draw_typology(rng: Random) -> _Typology:
    if _flip(_HEAD_FINAL_NOUN_PHRASES_ONLY, rng):
        return _Typology(False, False, False, False, postpositions=_flip(0.3, rng))
    verb_final = _flip(_VERB_FINAL, rng)
    if _flip(_GENITIVE_AGREES_WITH_OBJECT[verb_final], rng):
        genitive_follows = not verb_final
    else:
        genitive_follows = verb_final
    adjective_follows = _flip(_ADJECTIVE_FOLLOWS[genitive_follows], rng)
    relative_follows = genitive_follows or _flip(_RELATIVE_FOLLOWS[verb_final], rng)
    if _flip(_ADPOSITION_AGREES_WITH_VERB[verb_final, genitive_follows], rng):
        postpositions = verb_final
    else:
        postpositions = not verb_final
    return _Typology(
        verb_final, genitive_follows, adjective_follows, relative_follows, postpositions
    )


def _always(follows: bool) -> float:
    """Return the probability of following for a relation that has no exceptions."""
    return _FOLLOWS if follows else _PRECEDES


def _mostly(follows: bool, rng: Random) -> float:
    """Return the probability of following for a relation that may have a few exceptions."""
    exception_rate = rng.choice(_EXCEPTION_RATES)
    return 1 - exception_rate if follows else exception_rate


def _draw_word_order(rng: Random) -> WordOrder:
    typology = _draw_typology(rng)
    object_side = _mostly(not typology.verb_final, rng)
    order = dict.fromkeys(["obj", "iobj", "xcomp"], object_side)
    order["mark"] = _always(typology.postpositions and typology.verb_final)
    order |= _draw_noun_phrase_order(typology, rng)
    if typology.verb_final:
        order |= _draw_verb_final_order(typology, object_side, rng)
    else:
        order |= _draw_verb_object_order(typology, rng)
    return order


def _draw_noun_phrase_order(typology: _Typology, rng: Random) -> WordOrder:
    order = {
        "case": _always(typology.postpositions),
        "acl": _mostly(typology.relative_follows, rng),
        "nmod": _mostly(typology.genitive_follows, rng),
        "amod": _mostly(typology.adjective_follows, rng),
        "compound": _always(typology.genitive_follows and typology.adjective_follows),
        # Determiners and numerals follow the noun only where adjectives do.
        "det": _always(typology.adjective_follows and _flip(0.5, rng)),
    }
    moves_numerals = _flip(0.5, rng)
    if moves_numerals:
        order["nummod"] = _always(typology.adjective_follows and _flip(0.4, rng))
    linkers_stand_between = _flip(0.8, rng)  # between the two phrases that they link
    if linkers_stand_between:
        order["nmod>case"] = _always(not typology.genitive_follows)
        order["acl>mark"] = _always(not typology.relative_follows)
    return order


def _draw_verb_final_order(typology: _Typology, object_side: float, rng: Random) -> WordOrder:
    order = dict.fromkeys(["obl", "advmod", "nsubj", "csubj", "expl"], object_side)
    auxiliaries_follow = _flip(0.85, rng)
    order |= dict.fromkeys(["aux", "cop"], _always(auxiliaries_follow))
    if typology.postpositions:
        order |= {"ccomp": _PRECEDES, "advcl": _PRECEDES}
        last_conjunct_is_head = _flip(0.2, rng)  # as in some treebanks; likewise in names
        if last_conjunct_is_head:
            order |= {"conj": _PRECEDES, "flat": _PRECEDES, "appos": _PRECEDES, "cc": _FOLLOWS}
    return order


def _draw_verb_object_order(typology: _Typology, rng: Random) -> WordOrder:
    usually_follows = 0.85
    order = {"aux": _PRECEDES, "cop": _PRECEDES, "ccomp": _FOLLOWS, "obl": usually_follows}
    if not typology.relative_follows:
        # Where clauses precede their noun, as in Chinese, adjuncts precede their verb.
        order |= dict.fromkeys(["obl", "advcl", "advmod", "nsubj"], _mostly(False, rng))
    elif typology.genitive_follows:
        verb_initial = _flip(0.2, rng)
        if verb_initial:
            order["nsubj"] = usually_follows
    return order


def _linearise(tree: Tree, word_order: WordOrder, rng: Random) -> list[int]:
    """Return the indices of the words in their new order. Each subtree stays together."""
    dependents: dict[int, list[int]] = {head: [] for head in [NO_HEAD, *range(len(tree))]}
    for index, word in enumerate(tree):
        dependents[word.head].append(index)

    def layer(dependent: int) -> int:
        return _LAYERS.get(tree[dependent].relation, 0)

    def draw_follows(dependent: int, head: int) -> bool:
        relation = tree[dependent].relation
        probability = word_order.get(f"{tree[head].relation}>{relation}", word_order.get(relation))
        return dependent > head if probability is None else _flip(probability, rng)

    def subtree(head: int) -> list[int]:
        if not dependents[head]:
            return [head]
        left, right = [], []  # each with the nearest dependent first
        for dependent in sorted(dependents[head], key=lambda index: abs(index - head)):
            if draw_follows(dependent, head):
                right.append(dependent)
            else:
                left.append(dependent)
        if any(dependent > head for dependent in left):
            left.sort(key=layer)
        if any(dependent < head for dependent in right):
            right.sort(key=layer)
        return [*subtrees(left[::-1]), head, *subtrees(right)]

    def subtrees(heads: list[int]) -> list[int]:
        return [index for head in heads for index in subtree(head)]

    return subtrees(dependents[NO_HEAD])


def _translate(original: Tree, language: _Language, rng: Random) -> Tree:
    """Return one tree as the synthetic language would have it."""
    tree = list(original)  # New words are added at its end, and `order` says where they stand.
    order = []

    def add(words: list[Word]) -> list[int]:
        tree.extend(words)
        return list(range(len(tree) - len(words), len(tree)))

    for index in _linearise(original, language.word_order, rng):
        word = tree[index]
        drop_rate = language.drop_rates.get(word.relation)
        if drop_rate is not None and _flip(drop_rate, rng):
            continue
        is_long_noun = word.tag in ("NOUN", "PROPN") and len(word.form) >= _MIN_SPLIT_NOUN_LETTERS
        is_long_verb = word.tag == "VERB" and len(word.form) >= _MIN_SPLIT_VERB_LETTERS
        if is_long_noun and _flip(language.noun_split_rate, rng):
            modifier_state = rng.choice([word.state, language.first_new_state + _PARTICLE_CLASSES])
            tree[index], modifier = _split_noun(word, index, modifier_state)
            if language.word_order["compound"] == _FOLLOWS:
                order += [index, *add([modifier])]
            else:
                order += [*add([modifier]), index]
        elif is_long_verb and _flip(language.verb_split_rate, rng):
            tree[index], particles = _split_verb(word, index, language.first_new_state)
            order += [index, *add(particles)]
        else:
            order.append(index)
    return rearranged(tree, order)


def _split_noun(noun: Word, index: int, modifier_state: int) -> tuple[Word, Word]:
    """Return a noun as a head and a modifier. The head is its second half, which varies less."""
    middle = len(noun.form) // 2
    modifier = Word(noun.form[:middle], modifier_state, noun.tag, index, "compound", noun.source)
    return noun._replace(form=noun.form[middle:]), modifier


def _split_verb(verb: Word, index: int, first_new_state: int) -> tuple[Word, list[Word]]:
    """Return a verb's stem, and its last letter or two as auxiliaries."""
    count = 2 if len(verb.form) >= _MIN_LETTERS_FOR_TWO_PARTICLES else 1
    particles = []
    for position, letter in enumerate(verb.form[-count:]):
        # Each of the two positions has two classes, and the letter chooses between them.
        places_from_end = count - 1 - position
        state = first_new_state + 2 * places_from_end + ord(letter) % 2
        particles.append(Word(letter + "-", state, "AUX", index, "aux", NO_SOURCE))
    return verb._replace(form=verb.form[:-count]), particles


def logographic_spellings(forms: list[str], rng: Random) -> dict[str, str]:
    """Return one or two random Chinese characters for each form, so that no ending tells a tag."""
    spellings = {}
    for form in dict.fromkeys(forms):
        length = 1 if len(form) <= _MAX_LETTERS_FOR_ONE_CHARACTER else 2
        spellings[form] = "".join(map(chr, rng.choices(_CHARACTERS, k=length)))
    return spellings


def worse_classes(words: list[Word], rng: Random) -> dict[str, int]:
    """Return random classes for some rare forms, as where spelling tells the tagger nothing."""
    scramble_rate = rng.uniform(*_SCRAMBLE_RATES)
    counts = Counter(word.form for word in words)
    states_of_rare_words = [word.state for word in words if counts[word.form] <= _MAX_RARE_COUNT]
    new_classes = {}
    for form, count in counts.items():
        if count <= _MAX_RARE_COUNT and _flip(scramble_rate, rng):
            new_classes[form] = rng.choice(states_of_rare_words)
    return new_classes


def better_classes(words: list[Word], rng: Random) -> dict[str, int]:
    """Return better classes for most misclassified forms, as a pre-trained encoder would give.

    A form is misclassified if its gold tag is not the most frequent tag of its class.
    """
    majority_tag: dict[int, str] = {}
    for (state, tag), _ in Counter((word.state, word.tag) for word in words).most_common():
        majority_tag.setdefault(state, tag)

    # A state is listed once for each of its words, so that a large one is chosen more often.
    states_of_tag: dict[str, list[int]] = {}
    for word in words:
        states_of_tag.setdefault(majority_tag[word.state], []).append(word.state)

    last_occurrences = {word.form: word for word in words}
    new_classes = {}
    for form, word in last_occurrences.items():
        is_misclassified = majority_tag[word.state] != word.tag
        if is_misclassified and word.tag in states_of_tag and _flip(_CORRECTION_RATE, rng):
            new_classes[form] = rng.choice(states_of_tag[word.tag])
    return new_classes

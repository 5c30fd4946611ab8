"""Languages that might have been, made by changing a treebank's trees.

Nineteen languages are too few to learn from: few put the verb last, and none is like Chinese.
Moving dependents relation by relation (Wang and Eisner 2016) makes any word order, and unlike
mirroring it keeps what all languages share, such as subjects that come early.
"""

from collections import Counter
from random import Random
from typing import NamedTuple


class Word(NamedTuple):
    form: str
    state: int  # its induced class
    tag: str
    head: int  # counting from 0, and -1 for the root
    relation: str


Tree = list[Word]
# The chance that a dependent follows its head, by relation. `nmod>case`, the `case` of a word that
# is an `nmod`, has precedence over `case`. Relations that are not listed stay where they are.
Sides = dict[str, float]

# A dependent that changes sides keeps its distance from the head, within these layers.
_LAYERS = {"fixed": -3, "flat": -3, "compound": -2, "amod": -1, "aux": -1, "cop": -1, "nsubj": 1}
_LAYERS |= {"case": 2, "mark": 2, "conj": 3, "parataxis": 3, "cc": 4, "punct": 5}


def rearranged(tree: Tree, order: list[int]) -> Tree:
    """Only the words of `order`. A word whose head is left out takes the next one up."""
    places = {old: new for new, old in enumerate(order)} | {-1: -1}
    words = []
    for old in order:
        form, state, tag, head, relation = tree[old]
        while head not in places:
            head = tree[head].head
        words.append(Word(form, state, tag, places[head], relation))
    return words


def _draw_sides(rng: Random) -> Sides:
    """A word order whose parts go together roughly as they do in the world's languages."""

    def usually(value: bool, chance: float) -> bool:
        return value == (rng.random() < chance)

    def mostly(after: bool) -> float:
        slack = rng.choice([0, 0, 0.03, 0.12])
        return 1 - slack if after else slack

    final = rng.random() < 0.48
    genitive = usually(not final, 0.75 if final else 0.6)  # These three follow the noun.
    adjective = rng.random() < (0.7 if genitive else 0.15)
    relative = genitive or rng.random() < (0.2 if final else 0.45)
    post = usually(final, 0.92 if final != genitive else 0.25 if final else 0.65)

    sides = dict.fromkeys(["obj", "iobj", "xcomp"], mostly(not final))
    sides |= {"case": float(post), "mark": float(post and final), "acl": mostly(relative)}
    sides |= {"nmod": mostly(genitive), "amod": mostly(adjective)}
    sides["compound"] = float(genitive and adjective)
    sides["det"] = float(adjective and rng.random() < 0.5)
    if rng.random() < 0.5:
        sides["nummod"] = float(adjective and rng.random() < 0.4)
    if rng.random() < 0.8:  # A linker tends to stand between the two that it links.
        sides |= {"nmod>case": float(not genitive), "acl>mark": float(not relative)}
    if final:
        sides |= dict.fromkeys(["obl", "advmod", "nsubj", "csubj", "expl"], sides["obj"])
        sides |= dict.fromkeys(["aux", "cop"], float(rng.random() < 0.85))
        if post:
            sides |= {"ccomp": 0.0, "advcl": 0.0}
        if post and rng.random() < 0.2:  # Some treebanks make the last conjunct or name the head.
            sides |= {"conj": 0.0, "flat": 0.0, "appos": 0.0, "cc": 1.0}
    else:
        sides |= {"aux": 0.0, "cop": 0.0, "ccomp": 1.0, "obl": 0.85}
        if not relative:  # Where clauses precede their noun, adjuncts precede their verb.
            sides |= dict.fromkeys(["obl", "advcl", "advmod", "nsubj"], mostly(False))
        elif genitive and rng.random() < 0.2:
            sides["nsubj"] = 0.85
    return sides


def _order(tree: Tree, sides: Sides, rng: Random) -> list[int]:
    """The words' places, in their new order."""
    children: list[list[int]] = [[] for _ in range(len(tree) + 1)]
    for place, word in enumerate(tree):
        children[word.head].append(place)

    def phrase(head: int) -> list[int]:
        if not children[head]:
            return [head]
        halves: tuple[list[int], list[int]] = [], []  # left and right, the nearest first
        changed = set()
        for child in sorted(children[head], key=lambda child: abs(child - head)):
            relation = tree[child].relation
            chance = sides.get(f"{tree[head].relation}>{relation}", sides.get(relation))
            after = child > head if chance is None else rng.random() < chance
            halves[after].append(child)
            if after != (child > head):
                changed.add(after)
        for after in changed:
            halves[after].sort(key=lambda child: _LAYERS.get(tree[child].relation, 0))
        left = [place for child in halves[0][::-1] for place in phrase(child)]
        return [*left, head, *(place for child in halves[1] for place in phrase(child))]

    return [place for root in children[-1] for place in phrase(root)]


def _compound(word: Word, place: int, state: int) -> tuple[Word, list[Word]]:
    """A noun as two. Its end is the head, because heads are the less varied part."""
    cut = len(word.form) // 2
    modifier = Word(word.form[:cut], state, word.tag, place, "compound")
    return word._replace(form=word.form[cut:]), [modifier]


def _particles(word: Word, place: int, states: int) -> tuple[Word, list[Word]]:
    """A verb whose last letter or two have become auxiliaries, of four new classes."""
    count = 1 + (len(word.form) >= 7)
    particles = [
        Word(letter + "-", states + ord(letter) % 2 + 2 * (count - n), "AUX", place, "aux")
        for n, letter in enumerate(word.form[-count:], 1)
    ]
    return word._replace(form=word.form[:-count]), particles


def invented_language(trees: list[Tree], rng: Random) -> list[Tree]:
    """With another word order, and perhaps without some function words or with shorter words."""
    sides, states = _draw_sides(rng), 1 + max(word.state for tree in trees for word in tree)
    chances = {"det": 0.3, "case": 0.15, "cop": 0.15, "aux": 0.15}
    lost = {relation: 1.0 for relation, chance in chances.items() if rng.random() < chance}
    if rng.random() < 0.2:
        lost.setdefault("case", 0.6)
    compounds = rng.uniform(0.2, 0.6) * (rng.random() < 0.3)
    particles = rng.uniform(0.4, 1) * (rng.random() < 0.4) * sides["aux"]

    def changed(original: Tree) -> Tree:
        tree, order = list(original), []
        for place in _order(original, sides, rng):
            word, after = tree[place], True
            parts: list[Word] = []
            if word.relation in lost and rng.random() < lost[word.relation]:
                continue
            if word.tag in ("NOUN", "PROPN") and len(word.form) >= 5 and rng.random() < compounds:
                tree[place], parts = _compound(word, place, rng.choice([word.state, states + 4]))
                after = bool(sides["compound"])
            elif word.tag == "VERB" and len(word.form) >= 4 and rng.random() < particles:
                tree[place], parts = _particles(word, place, states)
            new = range(len(tree), len(tree) + len(parts))
            order += [place, *new] if after else [*new, place]
            tree += parts
        return rearranged(tree, order)

    return [changed(tree) for tree in trees]


def worse_classes(words: list[Word], rng: Random) -> dict[str, int]:
    """New classes for some rare words, at random, as where spelling tells the tagger nothing."""
    counts, share = Counter(word.form for word in words), rng.uniform(0.2, 0.7)
    states = [word.state for word in words if counts[word.form] <= 10]
    rare = (form for form, count in counts.items() if count <= 10)
    return {form: rng.choice(states) for form in rare if rng.random() < share}


def better_classes(words: list[Word], rng: Random) -> dict[str, int]:
    """New classes for most misplaced words, as a pre-trained encoder would give them."""
    pairs = Counter((word.state, word.tag) for word in words)
    tag_of = {state: tag for (state, tag), _ in reversed(pairs.most_common())}
    homes: dict[str, list[int]] = {}
    for word in words:
        homes.setdefault(tag_of[word.state], []).append(word.state)
    return {
        form: rng.choice(homes[word.tag])
        for form, word in {word.form: word for word in words}.items()
        if tag_of[word.state] != word.tag and word.tag in homes and rng.random() < 0.8
    }

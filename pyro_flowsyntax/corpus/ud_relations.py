"""The relations of Universal Dependencies (UD), and the rules on where each may stand.

The rules are those that UD's validator treats as errors at its level 3, which hold in every
language. They ignore a relation's subtype: what holds for nsubj holds for nsubj:pass. The
exceptions that FEATS can grant, such as a negation under an auxiliary, are never used.
"""

from collections.abc import Iterable
from enum import IntFlag

from .ud_tags import UD_TAGS

UD_RELATIONS = (
    *("acl", "advcl", "advmod", "amod", "appos", "aux", "case", "cc", "ccomp", "clf", "compound"),
    *("conj", "cop", "csubj", "dep", "det", "discourse", "dislocated", "expl", "fixed", "flat"),
    *("goeswith", "iobj", "list", "mark", "nmod", "nsubj", "nummod", "obj", "obl", "orphan"),
    *("parataxis", "punct", "reparandum", "root", "vocative", "xcomp"),
)

# The tags that a word with each relation may have. Other relations take any tag but PUNCT.
_WORD_TAGS = UD_TAGS - {"PUNCT"}
_NEVER_ADPOSITIONS = {"ADJ", "AUX", "DET", "NUM", "PRON", "PROPN"}
_TAGS_OF_RELATION = {
    "advmod": {"ADJ", "ADV", "CCONJ", "DET", "PART", "SYM"},
    "aux": {"AUX"},
    "case": _WORD_TAGS - _NEVER_ADPOSITIONS,
    "cc": _WORD_TAGS - _NEVER_ADPOSITIONS - {"INTJ", "NOUN", "VERB"},
    "cop": {"AUX", "DET", "PRON", "SYM"},
    "det": {"DET", "PRON"},
    "expl": {"DET", "PART", "PRON"},
    "fixed": _WORD_TAGS - {"PROPN"},
    "goeswith": {"X"},
    "mark": _WORD_TAGS - _NEVER_ADPOSITIONS - {"INTJ", "NOUN"},
    "nummod": {"NOUN", "NUM", "SYM"},
    "punct": {"PUNCT"},
    "root": UD_TAGS,
}

_HEAD_COMES_FIRST = {"appos", "conj", "fixed", "flat", "goeswith"}

# Function words are leaves, except that they may have these dependents.
_UNDER_FIXED = {"conj", "goeswith", "punct", "reparandum"}
_UNDER_AUXILIARY = _UNDER_FIXED | {"cc", "fixed"}
_UNDER_MARKER = _UNDER_AUXILIARY | {"advmod", "obl"}
_DEPENDENTS_OF_FUNCTION_WORD = {
    "aux": _UNDER_AUXILIARY,
    "case": _UNDER_MARKER,
    "cc": _UNDER_FIXED | {"fixed"},
    "clf": _UNDER_MARKER,
    "cop": _UNDER_AUXILIARY,
    "det": _UNDER_MARKER | {"case", "clf", "compound", "det", "discourse", "flat", "parataxis"},
    "fixed": _UNDER_FIXED,
    "goeswith": set(),
    "mark": _UNDER_MARKER,
    "punct": {"punct"},
}

# A word with one of these tags and one of these relations heads a nominal, not a clause.
NOMINAL_TAGS = frozenset({"NOUN", "PRON", "PROPN"})
NOMINAL_RELATIONS = frozenset(
    {"dislocated", "expl", "iobj", "nmod", "nsubj", "obj", "obl", "vocative"}
)


class Role(IntFlag):
    """What a dependent counts as in the rules on the dependents of one head.

    A head has at most one SUBJECT and one OBJECT. The head of a nominal has no OBLIQUE, unless
    another dependent is a SIGN_OF_CLAUSE, which shows that the head is a predicate after all.
    """

    NONE = 0
    SUBJECT = 1
    OBJECT = 2
    OBLIQUE = 4
    SIGN_OF_CLAUSE = 8


_ROLES = {
    "cop": Role.SIGN_OF_CLAUSE,
    "csubj": Role.SUBJECT | Role.SIGN_OF_CLAUSE,
    "nsubj": Role.SUBJECT | Role.SIGN_OF_CLAUSE,
    "obj": Role.OBJECT,
    "obl": Role.OBLIQUE,
}


def without_subtype(relation: str) -> str:
    """Return the universal part of a relation's name, such as nsubj for nsubj:pass."""
    return relation.partition(":")[0]


def are_ud_relations(names: Iterable[str]) -> bool:
    """Return whether every name, less its subtype, is one of UD's 37 relations.

    >>> are_ud_relations(["nsubj:pass", "root"]), are_ud_relations(["dobj", "root"])
    (True, False)
    """
    return all(without_subtype(name) in UD_RELATIONS for name in names)


def suits_tag(relation: str, tag: str) -> bool:
    """Return whether a word with this UD tag may have the relation."""
    return tag in _TAGS_OF_RELATION.get(without_subtype(relation), _WORD_TAGS)


def suits_head_tag(relation: str, head_tag: str) -> bool:
    """Return whether a word may have the relation if its head has this UD tag."""
    return not (without_subtype(relation) == "fixed" and head_tag == "PROPN")


def suits_offset(relation: str, offset: int) -> bool:
    """Return whether a word may have the relation if its head lies `offset` words to its right.

    The offset is negative for a head on the left, and 0 for the root word.
    """
    universal = without_subtype(relation)
    if universal == "root":
        return offset == 0
    if universal in _HEAD_COMES_FIRST:
        return offset < 0
    return offset != 0


def suits_head_relation(relation: str, head_relation: str) -> bool:
    """Return whether a word may have the relation if its head has `head_relation`."""
    permitted = _DEPENDENTS_OF_FUNCTION_WORD.get(without_subtype(head_relation))
    return permitted is None or without_subtype(relation) in permitted


def is_function_relation(relation: str) -> bool:
    """Return whether the relation makes a word a leaf, but for a few kinds of dependent."""
    return without_subtype(relation) in _DEPENDENTS_OF_FUNCTION_WORD


def role_of(relation: str) -> Role:
    """Return what a word with the relation counts as among its head's dependents."""
    if relation in ("csubj:outer", "nsubj:outer"):  # These may stand beside another subject.
        return Role.SIGN_OF_CLAUSE
    return _ROLES.get(without_subtype(relation), Role.NONE)

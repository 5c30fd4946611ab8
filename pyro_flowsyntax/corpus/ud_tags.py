"""The part-of-speech tags of Universal Dependencies (UD), and other ways to write them."""

import re

UD_TAGS = frozenset(
    {"ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"}
    | {"PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"}
)
# What dictionaries call the parts of speech, and the UD tags that each name may stand for.
_TRADITIONAL_NAMES = {
    "n noun": ("NOUN",),
    "nprop name": ("PROPN",),
    "v vb vt vi vtr verb": ("VERB", "AUX"),
    "auxiliary cop copula": ("AUX",),
    "adj adjective": ("ADJ",),
    "adv adverb": ("ADV",),
    "pro pron pronoun dem demonstrative": ("PRON", "DET"),
    "art article determiner": ("DET",),
    "prep preposition post postp postposition adposition": ("ADP",),
    "conj conjunction": ("CCONJ", "SCONJ"),
    "numeral": ("NUM",),
    "prt ptcl particle": ("PART",),
    "interj interjection": ("INTJ",),
}


def ud_tags_meant_by(tag: str) -> tuple[str, ...]:
    """Return the UD tags for a traditional name of a part of speech, or none if it is not one.

    >>> ud_tags_meant_by("v.tr."), ud_tags_meant_by("Det"), ud_tags_meant_by("NNS")
    (('VERB', 'AUX'), ('DET',), ())
    >>> ud_tags_meant_by("n.prop"), ud_tags_meant_by("Verb_particle")
    (('PROPN',), ('PART',))
    """
    words = re.findall(r"[^\W_]+", tag.lower())
    if not {"prop", "proper"}.isdisjoint(words):
        return ("PROPN",)
    is_phrase = "_" in tag and len(words) > 1 and min(map(len, words)) > 3
    # "v.tr." starts with its part of speech, and "transitive verb" ends with it.
    for word in words[::-1] if is_phrase else words[:1]:
        for names, ud_tags in _TRADITIONAL_NAMES.items():
            if word in names.split():
                return ud_tags
        if word.upper() in UD_TAGS:
            return (word.upper(),)
    return ()


def intended_ud_tag(tag: str) -> str | None:
    """Return the UD tag of which `tag` looks like a mistyping.

    A mistyping is either the wrong case, or one edit: a letter inserted, deleted or replaced, or
    two neighbouring letters swapped.

    >>> intended_ud_tag("NUON"), intended_ud_tag("verb"), intended_ud_tag("NNS")
    ('NOUN', 'VERB', None)

    Args:
        tag: A tag as the user wrote it.

    Returns:
        The UD tag, or the first in alphabetical order if several are one edit away. None if
        there is no such tag, or if `tag` is a UD tag already.
    """
    if tag in UD_TAGS:
        return None
    if tag.upper() in UD_TAGS:
        return tag.upper()

    from nltk import edit_distance  # slow to import

    # Every tag of one letter is one edit away from X, so that says nothing.
    for ud_tag in sorted(UD_TAGS - {"X"}):
        if edit_distance(tag, ud_tag, transpositions=True) == 1:
            return ud_tag
    return None

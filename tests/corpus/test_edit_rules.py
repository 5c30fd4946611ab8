import random
import unicodedata

import pytest

from pyro_flowsyntax.corpus.edit_rules import EditRule


@pytest.mark.parametrize(
    ("word", "lemma", "other_word", "other_lemma"),
    [
        ("walked", "walk", "jumped", "jump"),
        ("Cities", "city", "Ponies", "pony"),
        ("gath", "cath", "gi", "ci"),
        ("dibaca", "baca", "ditulis", "tulis"),
        ("İller", "il", "İpler", "ip"),
        ("간", "가", "산", "사"),
    ],
)
def test_a_rule_carries_over_to_another_word(word, lemma, other_word, other_lemma):
    assert EditRule.between(word, lemma).apply(other_word) == other_lemma


def test_a_rule_gives_back_the_lemma_that_it_came_from():
    generator = random.Random(0)
    for _ in range(2000):
        word, lemma = (
            "".join(generator.choices("abAéİß", k=generator.randint(1, 6))) for _ in "wl"
        )
        rule = EditRule.between(word, lemma)
        assert rule is None or rule.apply(word) == unicodedata.normalize("NFC", lemma)


def test_words_without_a_common_letter_have_no_rule():
    assert EditRule.between("went", "go") is None


def test_a_rule_leaves_a_stem():
    assert EditRule.between("walked", "walk").apply("ed") is None

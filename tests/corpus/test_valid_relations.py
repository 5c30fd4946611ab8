"""UD's own validator is the judge of what is valid here."""

import itertools

import numpy as np
import pytest
from udtools.validator import Validator

from pyro_flowsyntax.corpus import UD_TAGS, Sentence, read_corpus
from pyro_flowsyntax.corpus.punctuation import attach_punctuation
from pyro_flowsyntax.corpus.ud_relations import UD_RELATIONS, are_ud_relations
from pyro_flowsyntax.corpus.valid_relations import best_valid_relations
from pyro_flowsyntax.corpus.writing import conllu_blocks
from pyro_flowsyntax.errors import InputError

VALIDATOR = Validator(lang="ud", level=3, output=None)
WORD_TAGS = sorted(UD_TAGS - {"PUNCT"})
NAMES = [*UD_RELATIONS, "nsubj:pass", "nsubj:outer", "obl:tmod", "aux:pass", "flat:name"]
PREDICTABLE = [name for name in NAMES if name != "goeswith"]
# Relations that often clash with each other.
CLASHING = ["nsubj", "nsubj:outer", "csubj", "obj", "obl", "nmod", "cop", "det", "case", "conj"]


def errors_in(sentence):
    (block,) = conllu_blocks([sentence])
    incidents = VALIDATOR.validate_sentence(block.splitlines()).error_tracker
    return [incident.testid for incident in incidents if incident.is_error()]


def errors(tags, heads, relations):
    sentence = Sentence(["w"] * len(tags)).with_tags(tags, "upos")
    return errors_in(sentence.with_heads(heads, relations))


def offsets_of(heads):
    return np.array([head and head - word for word, head in enumerate(heads, 1)])


def favouring(relations, names=NAMES):
    """Return scores under which each token's best relation is the one in `relations`."""
    return np.array([[0.0 if name == best else -5.0 for name in names] for best in relations])


def random_projective_heads(length, random):
    heads = [0] * length

    def attach(start, end, head):
        while start < end:
            stop = end if head == 0 else random.integers(start, end) + 1
            word = int(random.integers(start, stop))
            heads[word] = head
            attach(start, word, word + 1)
            attach(word + 1, stop, word + 1)
            start = stop

    attach(0, length, 0)
    return heads


def random_sentence(length, random, word_tags=WORD_TAGS):
    """Return tags and heads as the parser makes them, with marks attached to a tree of words."""
    words = random.choice(["w", ","], length, p=[0.8, 0.2]).tolist()
    heads = attach_punctuation(words, random_projective_heads(words.count("w"), random))
    return [str(random.choice(word_tags)) if word == "w" else "PUNCT" for word in words], heads


def test_the_names_are_the_validators():
    assert set(UD_RELATIONS) == set(VALIDATOR.data.get_deprel_for_language("ud")) - {"ref"}
    assert are_ud_relations(NAMES)
    assert not are_ud_relations(["nsubj", "ROOT"])


@pytest.mark.parametrize("heads", [[0, 1], [2, 0]])
def test_a_relation_is_kept_exactly_if_it_suits_its_tag_and_side(heads):
    root = heads.index(0)
    for tag, relation in itertools.product(sorted(UD_TAGS), PREDICTABLE):
        tags, wanted = [tag, tag], [relation, relation]
        wanted[root] = "root"
        tags[root] = "PROPN" if tag == "ADV" else "VERB"
        chosen = best_valid_relations(favouring(wanted), NAMES, tags, offsets_of(heads))
        assert (chosen == wanted) == (not errors(tags, heads, wanted)), (tag, relation)


def test_a_relation_is_kept_exactly_if_it_suits_its_heads_relation():
    tag_for = {"aux": "AUX", "aux:pass": "AUX", "punct": "PUNCT", "nummod": "NUM"}
    tag_for |= dict.fromkeys(["case", "cc", "mark", "advmod"], "ADV")
    heads = [0, 1, 2]
    for pair in itertools.product(PREDICTABLE, repeat=2):
        wanted = ["root", *pair]
        tags = [tag_for.get(relation, "PRON") for relation in wanted]
        scores = favouring(wanted)
        # With no tag, a mark can give up `punct` if its dependent is a word.
        known_tags = [None if tag == "PUNCT" else tag for tag in tags]
        chosen = best_valid_relations(scores, NAMES, known_tags, offsets_of(heads))
        assert (chosen == wanted) == (not errors(tags, heads, wanted)), pair


@pytest.mark.parametrize("n_names", [1, 3, 10, len(NAMES)])
def test_random_sentences_pass_the_validator_together_or_alone(n_names):
    random = np.random.default_rng(n_names)
    names = random.permutation(NAMES)[:n_names].tolist()
    sentences = [random_sentence(length, random) for length in [*range(1, 40), 400]]
    scores = [random.normal(size=(len(tags), n_names)) for tags, _ in sentences]
    alone = []
    for (tags, heads), sentence_scores in zip(sentences, scores, strict=True):
        sentence_scores += 2 * np.isin(names, CLASHING)
        relations = best_valid_relations(sentence_scores, names, tags, offsets_of(heads))
        assert errors(tags, heads, relations) == []
        alone += relations

    all_tags = [tag for tags, _ in sentences for tag in tags]
    all_offsets = np.concatenate([offsets_of(heads) for _, heads in sentences])
    assert best_valid_relations(np.concatenate(scores), names, all_tags, all_offsets) == alone


@pytest.mark.parametrize("with_given", [False, True])
def test_no_valid_labelling_scores_higher(with_given):
    random = np.random.default_rng(0)
    n_with_conflict = 0
    for _ in range(120):
        names = [*random.choice(CLASHING, 4, replace=False).tolist(), "dep", "reparandum"]
        tags, heads = random_sentence(5, random, ["PRON", "NOUN"])
        scores = random.normal(size=(5, len(names))) - [0, 0, 0, 0, 2, 2]
        words = [i for i in range(5) if heads[i] != 0 and tags[i] != "PUNCT"]
        given = [None] * 5
        if with_given and words:
            given[random.choice(words)] = str(random.choice(["nsubj", "obj", "obl", "clf"]))
        free = [word for word in words if given[word] is None]

        ranked = sorted(
            itertools.product(range(len(names)), repeat=len(free)),
            key=lambda indices, scores=scores, free=free: -scores[free, list(indices)].sum(),
        )
        best = [name or "punct" for name in given]
        best[heads.index(0)] = "root"
        for indices in ranked:
            for word, index in zip(free, indices, strict=True):
                best[word] = names[index]
            if not errors(tags, heads, best):
                break
        n_with_conflict += indices != ranked[0]
        assert best_valid_relations(scores, names, tags, offsets_of(heads), given) == best
    assert n_with_conflict > 50


@pytest.mark.parametrize(
    ("tags", "heads", "given", "wanted", "expected"),
    [
        # Two given subjects stay, and no third joins them.
        (
            "VERB NOUN NOUN NOUN",
            [0, 1, 1, 1],
            "_ nsubj csubj _",
            "root obj obj nsubj",
            "root nsubj csubj dep",
        ),
        # A given name need not be scored, nor valid, nor UD's.
        ("NOUN VERB ADJ", [2, 0, 2], "aux ROOT _", "obj root obj", "aux ROOT obj"),
        # A given dependent stops its head from being a function word.
        ("NOUN ADP NOUN", [0, 1, 2], "_ _ nmod", "root case obj", "root dep nmod"),
        # Nothing that is scored may stand under this auxiliary.
        ("NOUN AUX VERB", [2, 3, 0], "_ aux _", "obj obj root", "reparandum aux root"),
        # Nothing mends a word under a mark, so it takes its best relation.
        ("VERB PUNCT NOUN", [0, 1, 2], "_ _ _", "root obj obj", "root punct obj"),
    ],
)
def test_the_users_labels_stay_and_the_rest_fit_round_them(tags, heads, given, wanted, expected):
    names = ["dep", "nsubj", "obj", "case"]
    scores = favouring(wanted.split(), names) + [1, 0, 0, 0]
    given = [None if name == "_" else name for name in given.split()]
    chosen = best_valid_relations(scores, names, tags.split(), offsets_of(heads), given)
    assert chosen == expected.split()


def test_goeswith_is_never_chosen():
    scores = favouring(["root", "goeswith"])
    assert "goeswith" not in best_valid_relations(scores, NAMES, ["X", "X"], np.array([0, -1]))


def test_a_conflict_that_runs_down_a_deep_tree_is_settled_by_total_score():
    # Under `aux` only `conj` may stand, so `aux` costs a word more below than it gains.
    length = 2000
    names = ["aux", "conj", "xcomp"]
    scores = np.tile([0.0, -3.0, -1.0], (length, 1))
    chosen = best_valid_relations(scores, names, ["AUX"] * length, offsets_of(range(length)))
    assert chosen == ["root", *["xcomp"] * (length - 2), "aux"]


def test_an_external_tag_in_the_input_decides_what_suits_a_word(tmp_path):
    rows = ["1 a _ DET _ ExtPos=ADV|PronType=Art 2 _ _ _", "2 bit _ NOUN _ _ 0 _ _ _"]
    (tmp_path / "in.conllu").write_text("\n".join(rows).replace(" ", "\t") + "\n\n")
    (sentence,) = read_corpus(tmp_path / "in.conllu")
    assert sentence.feature_values("ExtPos") == ("ADV", None)
    assert sentence.feature_values("Case") == (None, None)
    relations = best_valid_relations(
        favouring(["det", "root"]),
        NAMES,
        sentence.upos,
        offsets_of(sentence.heads),
        external_tags=sentence.feature_values("ExtPos"),
    )
    assert errors_in(sentence.with_heads(sentence.heads, ["det", "root"])) == ["rel-upos-det"]
    assert errors_in(sentence.with_heads(sentence.heads, relations)) == []


def test_marks_never_change_the_relations_of_words():
    random = np.random.default_rng(0)
    for length in range(2, 40):
        tags, heads = random_sentence(length, random)
        scores = random.normal(size=(length, len(NAMES))) + 2 * np.isin(NAMES, CLASHING)
        words = [number for number, tag in enumerate(tags, 1) if tag != "PUNCT"]
        word_heads = [[0, *words].index(heads[word - 1]) for word in words]
        indices = [word - 1 for word in words]
        with_marks = best_valid_relations(scores, NAMES, tags, offsets_of(heads))
        word_tags = [tags[index] for index in indices]
        without = best_valid_relations(scores[indices], NAMES, word_tags, offsets_of(word_heads))
        assert [with_marks[index] for index in indices] == without


def test_a_sentence_of_marks_is_valid():
    tags, heads = ["PUNCT"] * 3, attach_punctuation(["(", "?", ")"], [])
    relations = best_valid_relations(np.zeros((3, 1)), ["nsubj"], tags, offsets_of(heads))
    assert errors(tags, heads, relations) == []


def test_no_tokens_have_no_relations():
    assert best_valid_relations(np.zeros((0, 1)), ["dep"], [], np.zeros(0, dtype=int)) == []


def test_arguments_of_different_sizes_are_refused():
    with pytest.raises(InputError):
        best_valid_relations(np.zeros((2, 1)), ["dep"], ["X"], np.array([0, -1]))

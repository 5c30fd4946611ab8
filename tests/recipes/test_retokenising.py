"""Training learns the user's tokenisation, and the model then applies it."""

import json
import pickle
from dataclasses import replace

import pytest
from helpers import FIXTURES
from udtools.validator import Validator

import pyro_flowsyntax as fs
from pyro_flowsyntax.corpus.tokenisation.settings import Tokenisation

QUIET = {"progress": False}
SMALL = {"states": 8, "restarts": 1, "dimensions": 8, "epochs": 0, **QUIET}
EM_ALONE = fs.stages.TAGGER[:2]


def as_text(sentence):
    """Write a toy sentence with "the" as a prefix, and with "undra" for "under a"."""
    spaced = f" {' '.join(sentence)}.".replace(" the ", " il-").replace(" under a ", " undra ")
    return spaced.strip()


def corrected(sentence):
    """Return it as CoNLL-U with the toy's words, which has `# text` but no ranges or SpaceAfter."""
    words = ["il-" if word == "the" else word for word in [*sentence, "."]]
    tagged = fs.Sentence(words).with_tags([*sentence.upos, "PUNCT"], "upos")
    tree = tagged.with_heads([*sentence.heads, sentence.heads.index(0) + 1])
    return f"# text = {as_text(sentence)}\n{tree.to_conllu()}"


@pytest.fixture(scope="module")
def folder(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("retokenising")
    (folder / "text.txt").write_text("\n\n".join(map(as_text, toy[:120])))
    contracted = next(sentence for sentence in toy[:120] if " undra " in as_text(sentence))
    (folder / "labelled.conllu").write_text("".join(map(corrected, [contracted, *toy[:5]])))
    (folder / "new.txt").write_text("il-zebra sleeps (undra garden).")
    return folder


@pytest.fixture(scope="module")
def text(folder):
    return fs.read_corpus(folder / "text.txt")


@pytest.fixture(scope="module")
def labelled(folder):
    return fs.read_corpus(folder / "labelled.conllu")


@pytest.fixture(scope="module")
def first(text):
    return fs.train_parser(text, **SMALL)


@pytest.fixture(scope="module")
def second(folder, first, labelled):
    corpus = fs.iter_corpus(folder / "text.txt")
    return fs.train_parser(corpus, init=first.with_names({0: "NOUN"}), labelled=labelled, **QUIET)


def test_a_later_round_gives_the_new_words_vectors(first, second):
    def has_the_prefix(parser):
        return [word for word in parser.lexicon.words if word.startswith("il-")]

    assert "il-" not in first.lexicon.words and len(has_the_prefix(first)) > 5
    assert has_the_prefix(second) == ["il-"] and "undra" not in second.lexicon.words
    assert second.lexicon.vectors.shape[1] == 8
    assert second.order == first.order
    assert not first.cutting.corrections


def test_the_commands_write_valid_ranges(second, folder, run, tmp_path):
    model = tmp_path / "parser.fsx"
    second.save(model)
    assert fs.load(model).cutting == pickle.loads(pickle.dumps(second)).cutting == second.cutting
    _, output, _ = run("parse", model, folder / "new.txt")
    assert [line.split("\t")[:2] for line in output.splitlines()[2:9]] == [
        ["1", "il-"], ["2", "zebra"], ["3", "sleeps"], ["4", "("],
        ["5-6", "undra"], ["5", "under"], ["6", "a"],
    ]  # fmt: skip
    state = Validator(lang="ud", level=3, output=None).validate_sentence(output.splitlines())
    assert [error.testid for error in state.error_tracker if error.is_error()] == []
    [in_python] = second.parse(fs.read_corpus(folder / "new.txt"))
    assert in_python.to_conllu() == output

    assert "prefixes=il-" in run("info", model)[1]
    assert (
        "undra(under+a)" in json.loads(run("info", model, "--json")[1])["tokenisation"]["spellings"]
    )


def test_given_words_are_never_retokenised(second):
    words = ("il-fox", "greets", "undra", "kettle")
    assert second.tag([words])[0].words == words


@pytest.mark.parametrize("with_corrections", [True, False])
def test_a_retokenised_sentence_is_not_suggested_again(second, text, with_corrections, tmp_path):
    second.save(tmp_path / "parser.fsx")
    parser = fs.load(tmp_path / "parser.fsx")
    if not with_corrections:
        parser.cutting = Tokenisation()
    unlabelled = [sentence.location for sentence in text[5:7]]
    assert sorted(s.location for s in parser.suggest(text[:7])) == unlabelled


@pytest.mark.filterwarnings("ignore:.*labels")
def test_the_next_round_keeps_the_vectors_and_the_corrections(second, text, labelled):
    assert "with its word vectors" in str(fs.plan_parser(text, init=second, labelled=labelled))
    continued = fs.train_parser(text, init=second, forget=True, epochs=0, **QUIET)
    assert continued.cutting == second.cutting
    assert continued.corpus_size["words"] == second.corpus_size["words"]


def test_vectors_are_kept_if_the_run_cannot_make_ones_like_them(first, text, labelled):
    plan = fs.plan_parser(text[:10], init=first, labelled=labelled)
    assert "with its word vectors" in str(plan) and "give all the text" in plan.notes[-1]
    assert not fs.plan_parser(text[:10], text=text[10:], init=first, labelled=labelled).notes
    tagger = replace(first.tagger, options=first.tagger.options | {"pretrained": "vectors.txt"})
    plan = fs.plan_tagger(text, init=tagger, labelled=labelled)
    assert "with its word vectors" in str(plan) and "train a new model" in plan.notes[-1]


@pytest.mark.filterwarnings("ignore:dropping the tags")
def test_a_correction_can_be_withdrawn_without_forgetting_its_sentence(text, labelled):
    tagger = fs.train_tagger(text, labelled=labelled, stages=EM_ALONE, dimensions=8, **QUIET)
    assert "il-" in tagger.lexicon.words and "undra" not in tagger.lexicon.words
    by_text = {sentence.to_conllu().split("\n")[1]: sentence for sentence in text}
    originals = [by_text[sentence.to_conllu().split("\n")[0]] for sentence in labelled]
    undone = [s.with_tags(["X"] * (len(s) - 1) + ["PUNCT"]) for s in originals]
    with pytest.warns(UserWarning, match="come again"):
        again = fs.train_tagger(
            text, init=tagger, labelled=[*labelled, *undone], stages=EM_ALONE, **QUIET
        )
    assert not again.cutting.corrections


def test_a_version_2_model_recognises_its_sentences_in_other_tokens():
    tagger = fs.load(FIXTURES / "v2-labelled-tagger.fsx")
    first, second, *rest = tagger.labelled[0]
    assert not tagger.cutting.corrections
    assert len(tagger.suggest([[first + second, *rest]])) == 0

"""Lemmas, features and a language's own tags."""

import pytest
from helpers import agreement, annotated, column, validator_errors

import pyro_flowsyntax as fs
from pyro_flowsyntax.analysers.morphology import LemmaLabeller
from pyro_flowsyntax.analysers.morphology.labeller import TaggedText
from pyro_flowsyntax.corpus.dictionary import as_word_list
from pyro_flowsyntax.corpus.labels import own_tags_of
from pyro_flowsyntax.recipes.labelled import read_labelled

QUICK = {"progress": False}
FEATURES = {"NOUN": "Number=Sing", "DET": "PronType=Art", "VERB": "Mood=Ind|Tense=Pres"}


def inflected(sentence, number):
    """Give some nouns the plural ending -lar, and fill every column."""
    is_plural = [tag == "NOUN" and (number + n) % 3 == 0 for n, tag in enumerate(sentence.upos)]
    rows = list(zip(sentence, sentence.upos, is_plural, strict=True))
    words = [word + "lar" if plural else word for word, _, plural in rows]
    return (
        fs.Sentence(words)
        .with_tags(sentence.upos, "upos")
        .with_tags([f"{tag.lower()}|pl" if plural else tag.lower() for _, tag, plural in rows])
        .with_lemmas(list(sentence))
        .with_features(["Number=Plur" if plural else FEATURES.get(tag) for _, tag, plural in rows])
        .with_heads(sentence.heads, sentence.relations)
    )


@pytest.fixture(scope="module")
def gold(toy):
    return [inflected(annotated(sentence), number) for number, sentence in enumerate(toy[:150])]


@pytest.fixture(scope="module")
def text(gold):
    return [fs.Sentence(sentence) for sentence in gold]


@pytest.fixture(scope="module")
def parser(text, gold):
    return fs.train_parser(text, labelled=gold[:15], dimensions=8, **QUICK)


@pytest.fixture(params=["parse", "tag", "tagger"])
def analyse(request, parser):
    return parser.tagger.tag if request.param == "tagger" else getattr(parser, request.param)


@pytest.mark.parametrize("name", ["lemmas", "features", "xpos"])
def test_each_column_is_learned(analyse, text, gold, name):
    assert agreement(analyse(text[15:]), gold[15:], name) > 0.92


def test_an_unseen_word_is_analysed_by_its_ending(parser):
    known = [["DET", "NOUN", "VERB"]]
    [parsed] = parser.parse([["the", "qopuzlar", "sings"]], known=known)
    assert (parsed.lemmas[1], parsed.features[1], parsed.xpos[1]) == (
        "qopuz",
        "Number=Plur",
        "noun|pl",
    )


def test_the_output_is_valid_and_owes_nothing_to_the_inputs_columns(parser, text, gold):
    parsed = parser.parse(text, confidence=True)
    assert parsed == parser.parse(gold, confidence=True)
    assert validator_errors(parsed) == []
    assert all(all(sentence.misc_values("Confidence")) for sentence in parsed)


def test_odd_sentences_get_every_column(analyse):
    analyses = analyse([["!"], [], ["lar"], ["a b", "X" * 5000, "\u0301lar", "_"]])
    assert [len(sentence.lemmas) for sentence in analyses] == [1, 0, 1, 4]
    assert analyses[2].lemmas == ("lar",) and analyses[3].lemmas[1] == "X" * 5000


def test_the_tags_are_still_the_models_own(analyse, text, gold):
    analyses = analyse(text)
    assert analyses.tags == [list(sentence.upos) for sentence in analyses]
    assert analyses[:1].tags == analyses.tags[:1]


def test_each_column_of_tags_is_scored_against_its_like(gold):
    predicted = [s.with_tags(["X", *s.upos[1:]], "upos") for s in gold[:3]]
    by_default = fs.evaluate_tags(gold[:3], predicted)
    assert by_default["column"] == "upos"
    assert by_default["accuracy"] == pytest.approx(100 * agreement(gold[:3], predicted, "upos"))
    predicted[0] = predicted[0].with_tags(["other", *predicted[0].xpos[1:]])
    of_xpos = fs.evaluate_tags(gold[:3], predicted, "xpos")["accuracy"]
    assert of_xpos == pytest.approx(100 * agreement(gold[:3], predicted, "xpos"))


def test_given_labels_are_kept_and_gaps_are_filled(analyse, text, gold):
    rest = [None] * (len(text[20]) - 1)
    given = text[20].with_lemmas(["mine", *rest]).with_features(["Foreign=Yes", *rest])
    [kept] = analyse([given.with_tags(["own", "7", *rest[1:]])], keep_labels=True)
    assert kept.xpos[1:] == gold[20].xpos[1:] and kept.features[1:] == gold[20].features[1:]
    assert (kept.lemmas[0], kept.features[0], kept.xpos[0]) == ("mine", "Foreign=Yes", "own")
    assert kept.lemmas[1:] == gold[20].lemmas[1:] and all(kept.xpos)


def test_a_tagged_word_without_features_keeps_none(analyse, gold):
    given = gold[20].with_features(["Foreign=Yes", *[None] * (len(gold[20]) - 1)])
    assert analyse([given], keep_labels=True)[0].features == given.features


def test_every_one_of_the_best_analyses_has_the_columns(parser, text):
    for top_k in parser.top_k, parser.top_k_tags, parser.tagger.top_k:
        [analyses] = top_k(text[:1], 2)
        assert all(column(analyses, "lemmas")) and all(map(str.islower, column(analyses, "xpos")))


def test_a_saved_model_writes_the_same(parser, text, tmp_path):
    parser.save(tmp_path / "model")
    loaded = fs.load(tmp_path / "model")
    assert loaded.parse(text) == parser.parse(text)
    assert loaded.info()["contains"]["labellers"][:3] == ["lemmas", "features", "own_tags"]


def test_a_renamed_tag_takes_xpos_and_keeps_its_morphology(parser, text):
    before, after = parser.parse(text), parser.with_names({"NOUN": "N"}).parse(text)
    assert column(after, "xpos") == [tag.replace("NOUN", "N") for tag in column(before, "upos")]
    assert all(agreement(before, after, name) == 1 for name in ("lemmas", "features"))


def test_corrections_to_a_suggestion_go_to_their_own_columns(parser, text, gold):
    [suggested] = parser.suggest(text, 1)
    corrected = suggested.with_tags(["novel", *suggested.xpos[1:]])
    corrected = corrected.with_lemmas(["LEMMA", *corrected.lemmas[1:]])
    tagger = fs.train_tagger(text, init=parser.tagger, labelled=[*gold[:15], corrected], **QUICK)
    assert tagger.labelled[-1].xpos == suggested.upos
    lemmas, _, own_tags = tagger.labellers
    assert "novel" in own_tags.classifier.names and "LEMMA" in [e.lemma for e in lemmas.known]


def test_own_tags_may_be_written_over_suggested_classes_and_may_include_uds(gold):
    own = {"DET": "ART", "ADP": "PREP", "PUNCT": "STOP"}
    corrected = [
        s.with_tags([own.get(tag, tag) for tag in s.upos]).with_misc_values(
            "Suggested", ["NOUN/7"] * len(s)
        )
        for s in gold[:10]
    ]
    labelled = read_labelled(corrected, for_parser=True)
    assert column(labelled, "xpos") == column(corrected, "upos")
    assert [tuple(own_tags_of(s)) for s in labelled] == [s.xpos for s in corrected]


def test_own_tags_may_be_given_to_a_few_words_of_a_suggestion(gold):
    corrected = [
        s.with_tags(["v.tr" if tag == "VERB" else "7" for tag in s.upos]).with_misc_values(
            "Suggested", ["NOUN/7"] * len(s)
        )
        for s in gold[:10]
    ]
    labelled = read_labelled(corrected, for_parser=True)
    assert column(labelled, "xpos") == column(corrected, "upos")
    assert {tag for s in labelled for tag in own_tags_of(s)} == {"v.tr", None}


def lemmatised(words, entries):
    def tagged(words):
        return TaggedText([words], ["NOUN"] * len(words), observations=None, vocabulary=())

    entries = as_word_list([(word, "NOUN", lemma) for word, lemma in entries])
    return LemmaLabeller.fit(tagged(fs.Sentence([])), entries).predict(tagged(fs.Sentence(words)))


def test_headwords_alone_leave_words_as_they_are():
    assert lemmatised(["Owl", "foxes"], [("owl", "owl"), ("fox", "fox")]) == ["owl", "foxes"]


@pytest.mark.parametrize("others", [[], [("tree", None), ("stone", None)]])
def test_lemmas_may_be_given_only_where_they_differ(others):
    inflected = [("owls", "owl"), ("cats", "cat"), ("dogs", "dog"), ("mice", "mouse")]
    inflected += [("tail", "tails"), ("wing", "wings")]
    assert lemmatised(["birds", "barn"], inflected + others) == ["bird", "barn"]


def test_sentences_without_a_column_do_not_teach_that_it_is_empty(parser, text, gold):
    bare = [fs.Sentence(sentence).with_tags(sentence.upos, "upos") for sentence in gold[15:80]]
    tagger = fs.train_tagger(text, init=parser.tagger, labelled=[*gold[:15], *bare], **QUICK)
    tagged = tagger.tag(text[80:])
    assert all(agreement(tagged, gold[80:], name) > 0.9 for name in ("lemmas", "features", "xpos"))


def test_a_dictionary_alone_teaches_lemmas(text, gold):
    rows = set(zip(*(column(gold[:20], n) for n in ("words", "upos", "lemmas")), strict=True))
    options = {"states": 8, "restarts": 1, "dimensions": 8, "epochs": 0, **QUICK}
    tagged = fs.train_tagger(text, dictionary=sorted(rows), **options).tag(text[20:])
    assert agreement(tagged, gold[20:], "lemmas") > 0.97
    assert not any(column(tagged, "features")) and all(map(str.isdecimal, column(tagged, "xpos")))


@pytest.mark.parametrize("method", ["with_lemmas", "with_features"])
@pytest.mark.parametrize("cells", [["a\tb"], [" "], ["a", "b"]])
def test_cells_that_would_break_a_file_are_refused(method, cells):
    with pytest.raises(fs.InputError):
        getattr(fs.Sentence(["word"]), method)(cells)

import re
from dataclasses import replace

import pytest
import torch
from helpers import FIXTURES, WITHOUT_TEACHER

import pyro_flowsyntax as fs
from pyro_flowsyntax.analysers.suggestions import most_useful

QUIET = {"progress": False}
BUILD, START, SVI, SUPERVISE = fs.stages.PARSER

# Without a teacher, the HMM and the grammar learn the labels themselves.
SUPERVISED = QUIET | {
    "stages": [replace(BUILD, tagger_stages=WITHOUT_TEACHER), START, SVI, SUPERVISE],
    "epochs": 0,
}
QUICK = SUPERVISED | {
    "stages": [
        replace(BUILD, tagger_stages=[*WITHOUT_TEACHER[:-1], fs.stages.Supervise(pace=1)]),
        START,
        SVI,
        replace(SUPERVISE, pace=2),
    ]
}


def recast(sentence):
    """A convention that no start has: determiners head their nouns. Relations follow the tags."""
    heads, tags = list(sentence.heads), sentence.upos
    for word, tag in enumerate(tags, 1):
        if tag == "DET":
            noun = sentence.heads[word - 1]
            outside = [n for n, h in enumerate(heads, 1) if h == noun and n < word]
            heads[word - 1], heads[noun - 1] = heads[noun - 1], word
            for other in outside:
                heads[other - 1] = word
    relations = [
        "ROOT" if not head else f"{tag.lower()}-{'before' if head > n else 'after'}"
        for n, (tag, head) in enumerate(zip(tags, heads, strict=True), 1)
    ]
    return sentence.with_heads(heads, relations)


def words(sentences):
    return [list(sentence) for sentence in sentences]


def notes(sentences, name):
    text = "".join(sentence.to_conllu() for sentence in sentences)
    return torch.tensor([float(note) for note in re.findall(rf"\b{name}=([\d.]+)", text)])


@pytest.fixture(scope="module")
def gold(toy):
    return [recast(sentence) for sentence in toy]


@pytest.fixture(scope="module")
def taught(gold, toy_parser):
    return fs.train_parser(words(gold), init=toy_parser, labelled=gold[:25], **QUIET)


@pytest.fixture(scope="module")
def supervised(gold, untaught_tagger):
    return fs.train_parser(words(gold), tagger=untaught_tagger, labelled=gold[:25], **SUPERVISED)


@pytest.fixture(params=["taught", "supervised"])
def learned(request):
    """A parser that has learned labelled trees through a network, and one that has none."""
    return request.getfixturevalue(request.param)


def test_labelled_trees_teach_their_convention_and_relations(gold, learned, toy_parser, tmp_path):
    learned.save(tmp_path / "taught.fsx")
    held, loaded = gold[100:200], fs.load(tmp_path / "taught.fsx")
    parsed = loaded.parse(words(held), confidence=True)
    assert parsed == learned.parse(words(held), confidence=True)
    scores = fs.evaluate_trees(held, parsed)["all"]
    assert fs.evaluate_trees(held, toy_parser.parse(words(held)))["all"]["directed"] < 60
    assert scores["directed"] > 90 and scores["labelled"] > 85
    assert fs.evaluate_tags(held, parsed)["accuracy"] > 95
    assert parsed[0].upos == parsed[0].xpos and parsed[0].relations.count("ROOT") == 1
    assert loaded.uncalibrated == []
    assert toy_parser.names[0] == toy_parser.tagger.names[0] == "0"  # The `init` is untouched.


def test_cross_validation_calibrates_a_parser_that_has_no_teacher(gold, supervised):
    assert supervised.teacher is None and set(supervised.calibration) == {"tags", "heads"}
    parsed = supervised.parse(words(gold[100:200]), confidence=True)
    accuracy = fs.evaluate_trees(gold[100:200], parsed)["all"]["directed"]
    assert abs(100 * notes(parsed, "HeadConfidence").mean() - accuracy) < 6


def test_head_confidence_is_the_marginal_until_it_is_calibrated(toy, toy_parser):
    parsed = replace(toy_parser, calibration={}).parse(words(toy[:1]), confidence=True)
    arcs = toy_parser.posterior(toy[:1]).arc_marginals[0]
    expected = arcs[range(len(arcs)), parsed.heads[0]]
    assert torch.allclose(notes(parsed, "HeadConfidence"), expected, atol=0.01)  # Tags are pruned.


def test_later_labels_replace_earlier_ones_and_may_bring_new_tags(gold, supervised):
    corrected = gold[0].with_tags(["NUM", *gold[0].upos[1:]], "upos")
    labelled = [*gold[:25], corrected, gold[30]]
    with pytest.warns(UserWarning, match="come again with other labels: 1"):
        more = fs.train_parser(words(gold[:60]), init=supervised, labelled=labelled, **QUICK)
    assert words(more.labelled) == words([*gold[1:25], gold[0], gold[30]])
    assert set(more.names) == {"NUM", *supervised.names} and more.lexicon is supervised.lexicon


@pytest.mark.parametrize(
    ("options", "labellers"),
    [
        (QUIET, ["teacher_relations"]),
        (QUICK, []),
        (QUIET | {"start": "roles"}, []),  # A bare DMV needs every step.
        (QUICK | {"emission": "discrete"}, []),
        (QUICK | {"conditional": 0.5}, []),
    ],
)
def test_any_word_may_lack_its_tag_or_its_head(gold, toy_tagger, options, labellers):
    def gaps(values, every):
        return [None if n % every == 1 else value for n, value in enumerate(values)]

    partly = [s.with_tags(gaps(s.upos, 3), "upos").with_heads(gaps(s.heads, 4)) for s in gold[:30]]
    partly += [fs.Sentence(gold[30]).with_heads(gold[30].heads), fs.Sentence(["."]).with_heads([0])]
    parser = fs.train_parser(words(gold[:100]), tagger=toy_tagger, labelled=partly, **options)
    parsed = parser.parse(words(gold[100:150]), confidence=True)
    assert fs.evaluate_trees(gold[100:150], parsed)["all"]["directed"] > 60
    assert [labeller.kind for labeller in parser.labellers] == labellers


def test_heads_alone_keep_the_classes_and_crossing_arcs_are_counted(gold, untaught_tagger, capsys):
    crossing = fs.Sentence(["the", "a", "owl", "fox", "hides"]).with_heads([3, 4, 5, 5, 0])
    labelled = [fs.Sentence(s).with_heads(s.heads) for s in gold[:5]] + [crossing]
    own = QUICK | {"progress": True}
    parser = fs.train_parser(words(gold[:60]), tagger=untaught_tagger, labelled=labelled, **own)
    assert parser.tagger is untaught_tagger and set(parser.calibration) == {"heads"}
    assert re.search("not projective: 1, .* all but 1 of", capsys.readouterr().err)


def test_tags_alone_leave_the_grammar_as_the_start_made_it(gold, toy_tagger):
    own = QUICK | {
        "tagger": toy_tagger,
        "labelled": [s.with_heads([None] * len(s)) for s in gold[:9]],
    }
    start = fs.train_parser(
        words(gold[:60]), **own | {"stages": QUICK["stages"][:2] + [QUICK["stages"][2]]}
    )
    parser = fs.train_parser(words(gold[:60]), **own)
    assert all(map(torch.equal, start.model.tables(), parser.model.tables()))
    assert set(parser.calibration) == {"tags"}


@pytest.mark.parametrize("recipe", [QUICK, QUIET | {"stages": fs.stages.PARSER, "epochs": 0}])
def test_the_corpus_own_labels_are_never_read(gold, toy_tagger, recipe):
    first, second = (
        fs.train_parser(corpus, tagger=toy_tagger, labelled=gold[:1], **recipe).model.state_dict()
        for corpus in (gold[:40], words(gold[:40]))
    )
    assert all(map(torch.equal, first.values(), second.values()))


def test_a_model_of_ones_own_and_a_released_file_learn_from_labels(gold, toy_vectors):
    class Prior(fs.MarkovPrior):
        pass

    model = fs.TagModel(Prior(8), fs.GaussianEmission(8, 12))
    own = fs.train_tagger(gold, model=model, vectors=toy_vectors, labelled=gold[:20], **QUIET)
    own = fs.train_tagger(gold, init=own, labelled=gold[:25], **QUIET)
    old = fs.train_tagger(gold, init=FIXTURES / "v1-tagger.fsx", labelled=gold[:20], **QUIET)
    for tagger in own, old:
        assert fs.evaluate_tags(gold, tagger.tag(words(gold)))["accuracy"] > 85
    with pytest.raises(fs.InputError, match="has the tag NUM"):
        fs.train_tagger(
            gold, init=own, labelled=[*gold[:25], fs.Sentence(["a"]).with_tags(["NUM"], "upos")]
        )


@pytest.mark.parametrize("minimum_risk", [True, False])
def test_kept_labels_stay_and_the_rest_fits_around_them(learned, minimum_risk):
    sentence = fs.Sentence(["the", "owl", ",", "will", "watch", "a", "fox", "."])
    tags = [None, None, "PUNCT", None, "NOUN", "NEW", None, None]
    heads = [5, None, 1, 6, None, None, None, 2]  # The arcs cross.
    given = sentence.with_tags(tags, "upos").with_heads(heads, ["mine", *[None] * 7])
    [parsed] = learned.parse([given], keep_labels=True, confidence=True, minimum_risk=minimum_risk)
    [tagged] = learned.tagger.tag([given], keep_labels=True)
    for old, new in (tags, parsed.upos), (tags, tagged.upos), (heads, parsed.heads):
        assert None not in new and all(a in (None, b) for a, b in zip(old, new, strict=True))
    assert parsed.relations[0] == "mine" and parsed.heads.count(0) == 1
    assert notes([parsed], "HeadConfidence")[0] == notes([parsed], "Confidence")[4] == 1
    assert learned.parse([given])[0].upos[4] == "VERB"
    assert learned.parse([parsed], keep_labels=True)[0].heads == parsed.heads


def test_kept_heads_condition_the_others_also_in_pieces(toy, toy_parser, monkeypatch):
    words = fs.Sentence(toy[3])
    given = [0, *[None] * (len(words) - 1)]
    expected = toy_parser.posterior([words]).constrain(heads=[given]).minimum_risk()[0, :, 1]
    assert toy_parser.parse([words.with_heads(given)], keep_labels=True).heads == [
        expected.tolist()
    ]
    monkeypatch.setattr(fs.Parser, "longest", 3)
    half = [s.with_heads([h if n % 2 else None for n, h in enumerate(s.heads)]) for s in toy[:20]]
    for whole, parsed in zip(
        toy, toy_parser.parse(half, keep_labels=True, split=True), strict=False
    ):
        assert parsed.heads[1::2] == whole.heads[1::2] and parsed.heads.count(0) == 1


def test_suggestions_are_new_distinct_and_analysed_afresh(gold, learned):
    wrong = [s.with_tags(["X"] * len(s), "upos") for s in gold[:60]]
    for analyser in learned, learned.tagger:
        chosen = analyser.suggest(wrong + wrong, 100)
        assert sorted(words(chosen)) == sorted(words(gold[25:60]))
        assert "X" not in chosen[0].upos and len(notes(chosen, "Confidence"))
        assert chosen[:5] == analyser.suggest(wrong, 5)


def test_a_doubtful_word_counts_in_one_suggestion_only():
    sentences = [fs.Sentence(text.split()) for text in ("a b", "c d", "C e", "f g")]
    assert most_useful(sentences, [0, 0, 0.9, 0.1, 0.9, 0.2, 0.3, 0], 4) == [2, 3, 1, 0]


def test_classes_can_be_named_and_may_share_a_name(toy, toy_parser, taught, tmp_path):
    names = {number: "NOUN" if number < 2 else "X" for number in range(len(toy_parser.names))}
    toy_parser.with_names(names).save(tmp_path / "named.fsx")
    named, sentences = fs.load(tmp_path / "named.fsx"), words(toy[:9])
    for before, after in [
        (toy_parser.parse(sentences), named.parse(sentences)),
        (toy_parser.tag(sentences), named.tag(sentences)),
        (toy_parser.tagger.tag(sentences), named.tagger.tag(sentences)),
    ]:
        assert [list(s.upos) for s in after] == [
            [names[int(t)] for t in row] for row in before.tags
        ]
        assert after.heads == before.heads
    assert "N" in taught.with_names({"NOUN": "N"}).labelled[0].xpos
    for mistake, message in ({99: "X"}, "no class '99'"), ({0: "a b"}, "one word"):
        with pytest.raises(fs.InputError, match=message):
            toy_parser.with_names(mistake)

import json
from pathlib import Path

import pytest
from helpers import FIXTURES

import pyro_flowsyntax as fs
from pyro_flowsyntax.corpus.class_names import read_names
from pyro_flowsyntax.corpus.folders import list_labelled_files


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, toy, toy_parser):
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text("".join(" ".join(sentence) + "\n" for sentence in toy[:80]))
    toy_parser.save("parser.fsx")


def test_the_loop_of_suggesting_correcting_and_training(run, toy, recwarn):
    gold = {s.words: s.with_heads(s.heads, [tag.lower() for tag in s.upos]) for s in toy[:80]}
    fs.write_corpus(gold.values(), "gold.conllu")
    suggest = "suggest", "parser.fsx", "text.txt", "-n", 6, "-o", "round.conllu"
    assert not run(*suggest)[0] and not recwarn
    drafts = fs.read_corpus("round.conllu")
    assert len(drafts) == 6 and None not in drafts[0].heads
    fs.write_corpus([gold[draft.words] for draft in drafts], "round.conllu")
    assert "may hold your corrections" in run(*suggest)[2]

    train = "train", "parser", "text.txt", "--init", "parser.fsx", "--labelled", "round.conllu"
    assert not run(*train, "--word-order", "verb-object", "--conditional", 1, "-o", "parser.fsx")[0]
    assert fs.load("parser.fsx").word_order[0] == "verb-object"
    recwarn.clear()
    assert not run("parse", "parser.fsx", "text.txt", "--confidence", "-o", "out.conllu")[0]
    assert "HeadConfidence=" in Path("out.conllu").read_text() and not recwarn
    # The relations may all be right, and `evaluate` would then take them for a copy.
    is_right = [
        (parsed.heads[i], parsed.relations[i]) == (truth.heads[i], truth.relations[i])
        for parsed, truth in zip(*map(fs.read_corpus, ["out.conllu", "gold.conllu"]), strict=True)
        for i in range(len(truth))
    ]
    assert sum(is_right) > 0.75 * len(is_right)

    fs.write_corpus(
        [fs.Sentence(toy[0]).with_tags(["X", *[None] * (len(toy[0]) - 1)], "upos")], "half"
    )
    for command in "tag", "parse":
        assert run(command, "parser.fsx", "half", "--keep-labels")[1].count("\tX\tX\t") == 1
        assert (
            "--keep-labels" in run(command, "parser.fsx", "half", "--keep-labels", "--best", 2)[2]
        )


def test_suggestions_from_an_uncalibrated_model_come_with_a_warning(run):
    with pytest.warns(UserWarning, match="tags and heads is uncalibrated"):
        assert not run("suggest", FIXTURES / "v2-parser.fsx", "text.txt", "-o", "round.conllu")[0]


def test_a_parse_with_only_its_heads_corrected_keeps_the_classes(toy, toy_tagger):
    first = fs.train_parser(toy[:40], tagger=toy_tagger, start="roles", progress=False)
    [draft] = first.parse([list(toy[0])])
    labelled = [draft.with_heads(toy[0].heads)]
    parser = fs.train_parser(toy[:40], init=first, labelled=labelled, progress=False)
    assert parser.tagger is first.tagger and parser.uncalibrated == ["tags", "heads"]


def test_predicted_upos_in_a_corrected_parse_is_a_label_unless_it_is_removed(toy, toy_parser):
    [draft] = toy_parser.parse([list(toy[0])])
    corrected = draft.with_heads(toy[0].heads)
    plan = fs.plan_parser(toy[:40], init=toy_parser, labelled=[corrected])
    assert "BuildTagger" in str(plan)
    labelled = [corrected.with_tags([None] * len(draft), "upos")]
    parser = fs.train_parser(toy[:40], init=toy_parser, labelled=labelled, progress=False)
    assert parser.tagger.model is toy_parser.tagger.model and parser.uncalibrated == []


def test_classes_are_named_from_a_file(run):
    Path("names.tsv").write_text("0\tNOUN\n1\tNOUN\n")
    assert "without a name: 2 3 4" in run("name", "parser.fsx", "names.tsv", "-o", "named.fsx")[2]
    assert fs.load("named.fsx").tagger.names[:3] == ["NOUN", "NOUN", "2"]
    assert "overwrite" in run("name", "parser.fsx", "names.tsv", "-o", "names.tsv")[2]


@pytest.mark.parametrize(
    "text",
    [
        "0\tN\n1\t,\n2\t_\n",
        "\ufeffclass\tname\r\n0\tN\t\r\n\t\r\n1\t,\r\n2\t\r\n",
        'Class,Name\n"0","N"\n1,","\n2,\n',
        "0;N\n1;,\n;\n",
        "# by the report\n 0   N \n1 ,\n2",
    ],
)
def test_names_are_read_as_people_save_them(text):
    Path("names").write_text(text, "utf-8", newline="")
    assert read_names("names", "utf-8", {*"012"}) == {"0": "N", "1": ","}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\tN\n7\tV", ":2: the model has no class '7'"),
        ("N\t0\nV\t1", ":2: .* the class comes first"),
        ("0\tN\n0\tV", ":2: class 0 is already called N"),
        ("0\tproper noun", ":1: expected a class and a name of one word"),
        ("", "names no class"),
    ],
)
def test_a_mistake_among_the_names_is_refused_with_its_line(text, message):
    Path("names").write_text(text)
    with pytest.raises(fs.InputError, match=message):
        read_names("names", "utf-8", {*"012"})


def test_labelled_repeats_takes_folders_and_misses_nothing_silently(run, toy, toy_tagger):
    toy_tagger.save("tagger.fsx")
    Path("rounds").mkdir()
    fs.write_corpus(toy[:4], "rounds/1.conllu")
    fs.write_corpus(toy[4:8], "rounds/2.conllu")
    fs.write_corpus(toy[8:11], "3.conllu")
    train = "train", "tagger", "text.txt", "--init", "tagger.fsx", "-o", "tagger.fsx"

    def learned():
        info = json.loads(run("info", "tagger.fsx", "--json")[1])
        return info["trained_on"]["labelled_sentences"]

    assert not run(*train, "--labelled", "rounds", "--labelled", "3.conllu")[0]
    assert learned() == 11
    status, _, message = run(*train, "--labelled", "rounds")
    assert status and "lacks 3 of the 11" in message and "--forget" in message
    assert learned() == 11 and not Path("tagger.fsx.resume").exists()
    assert not run(*train, "--labelled", "rounds", "--forget")[0]
    assert learned() == 8


@pytest.mark.parametrize("column", ["upos", "xpos"])
def test_a_suggested_tag_may_be_corrected_in_either_column(run, toy, toy_tagger, column):
    tagger = fs.train_tagger(toy[:50], init=toy_tagger, labelled=toy[:8], progress=False)
    tagger.save("tagger.fsx")
    assert not run("suggest", "tagger.fsx", "text.txt", "-n", 3, "-o", "round.conllu")[0]
    first, *others = fs.read_corpus("round.conllu")
    fs.write_corpus([first.with_tags(["INTJ", *first.upos[1:]], column), *others], "round.conllu")
    assert "\tINTJ\tINTJ\t" in run("tag", "tagger.fsx", "round.conllu", "--keep-labels")[1]
    assert "Suggested" not in run("tag", "tagger.fsx", "round.conllu")[1]
    labelled = toy[:8] + fs.read_corpus("round.conllu")
    assert "INTJ" in fs.train_tagger(toy[:50], init=tagger, labelled=labelled, progress=False).names


def test_tag_and_parse_write_the_same_tags(run):
    for command in "tag", "parse":
        assert not run(command, "parser.fsx", "text.txt", "-o", f"{command}.conllu")[0]
    tagged, parsed = (fs.Analyses(fs.read_corpus(f"{name}.conllu")) for name in ("tag", "parse"))
    assert tagged.tags == parsed.tags and tagged[0].heads[0] is None


def test_a_labelled_folder_is_read_whole_and_in_the_order_of_its_rounds(run):
    Path("text/labels").mkdir(parents=True)
    Path("text.txt").rename("text/text.txt")
    assert not run("suggest", "parser.fsx", "text", "-n", 1, "-o", "text/labels/round-10.conllu")[0]
    for name in "round-9.conllu", "round-9.conllu~", "round-2.txt", "README.md":
        Path("text/labels", name).write_text("owls/NOUN hunt/VERB\n")
    names = [Path(file).name for file in list_labelled_files("text/labels")]
    assert names == ["round-2.txt", "round-9.conllu", "round-10.conllu"]
    Path("text/labels/round-9.conllu").unlink()
    assert not run("parse", "parser.fsx", "text", "-o", "text/labels/parsed.conllu")[0]
    message = run("train", "tagger", "text", "--labelled", "text/labels", "-o", "new.fsx")[2]
    assert "parsed.conllu is a model's output" in message

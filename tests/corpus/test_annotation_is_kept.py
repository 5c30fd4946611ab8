"""No annotation in a table or a record is lost or changed without a word."""

import json

import pytest
from helpers import FIXTURES

from pyro_flowsyntax.corpus import read_corpus
from pyro_flowsyntax.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

WORDS = [("the", "goat", "sleeps", "here", "."), ("the", "rain", "stopped", ".")]
TAGS = [("DET", "NOUN", "VERB", "ADV", "PUNCT"), ("DET", "NOUN", "VERB", "PUNCT")]
HEADS = [(2, 3, 0, 3, 3), (2, 3, 0, 3)]
CONLLU = "{i}\t{w}\t_\t{t}\t_\t_\t{h}\tdep\t_\t_"


def table(template, heading=None):
    text = f"{heading}\n" if heading else ""
    for sentence in zip(WORDS, TAGS, HEADS, strict=True):
        for i, (w, t, h) in enumerate(zip(*sentence, strict=True), 1):
            text += template.format(i=i, w=w, t=t, h=h) + "\n"
        text += "\n"
    return text


def records(make):
    return "".join(json.dumps(make(*s)) + "\n" for s in zip(WORDS, TAGS, HEADS, strict=True))


def trees(corpus):
    return [(s.words, s.upos if s.upos[0] else s.xpos, s.heads) for s in corpus]


TREES = list(zip(WORDS, TAGS, HEADS, strict=True))


@pytest.mark.parametrize(
    "name", ["decimal-heads.tsv", "heads.jsonl", "parent-column.tsv", "spaces-in-columns.conllu"]
)
def test_the_field_files_give_their_trees(name):
    assert trees(read_corpus(FIXTURES / "field" / name))[::2] == TREES


def spacy_tokens(words, tags, heads):
    rows = enumerate(zip(words, tags, heads, strict=True))
    return [{"id": i, "text": w, "pos": t, "head": h - 1 if h else i} for i, (w, t, h) in rows]


def stanza_tokens(words, tags, heads):
    rows = enumerate(zip(words, tags, heads, strict=True), 1)
    tokens = [{"id": i, "text": w, "upos": t, "head": h} for i, (w, t, h) in rows]
    return [{"id": [1, 2], "text": "thegoat"}, *tokens]


@pytest.mark.parametrize(
    "text",
    [
        table("{i}.0,{w},{t},{h}.0", "id,form,upos,head"),
        table("{i}.0\t{w}\t{t}\t{h}.0"),
        table("{w};{t};{h},0", "Wort;Wortart;Governor"),
        table("{w} {t} {h}.0"),
        table(CONLLU.replace("{h}", "{h}.0")),
        records(lambda w, t, h: {"words": w, "pos": t, "heads": [float(n) for n in h]}),
        records(lambda w, t, h: {"tokens": w, "upos": t, "head": [str(n) for n in h]}),
        records(lambda w, t, h: {"tokens": w, "tags": t, "parent": [n - 1 for n in h]}),
        records(lambda *s: {"text": " ".join(s[0]), "tokens": spacy_tokens(*s)}),
        records(stanza_tokens),
        records(lambda w, t, h: {"tokens": w, "pos": " ".join(t), "heads": " ".join(map(str, h))}),
        "tokens\ttags\theads\n" + "".join("\t".join(str(list(c)) for c in s) + "\n" for s in TREES),
    ],
    ids=range(12),
)
def test_heads_are_read_however_they_are_named_and_numbered(read, text):
    assert trees(read(text)) == TREES


def test_records_give_every_column(read):
    record = {"tokens": ["Goats", " ", "sleep"], "lemmas": ["goat", " ", "sleep"]}
    record |= {"feats": [{"Number": "Plur"}, None, None], "glosses": ["goat PL", "", None]}
    record |= {"head": [3, 1, 0], "deprel": ["nsubj", "dep", "root"]}
    assert read(json.dumps(record))[0].to_conllu().splitlines()[:2] == [
        "1\tGoats\tgoat\t_\t_\tNumber=Plur\t2\tnsubj\t_\tGloss=goat PL",
        "2\tsleep\tsleep\t_\t_\t_\t0\troot\t_\t_",
    ]


def test_heads_under_an_unknown_name_are_asked_about(read):
    text = table("{w}\t{t}\t{h}", "word\tpos\tKopf")
    with pytest.raises(InputError, match='Kopf.* heads; give `columns="FORM,XPOS,HEAD"`'):
        read(text)
    assert trees(read(text, columns="FORM,XPOS,HEAD")) == TREES
    assert read(text, columns="FORM,XPOS,_")[0].heads == (None,) * 5


@pytest.mark.parametrize(
    "text, name",
    [
        (table("{w}\t{t}\t{h}\tsubj", "word\tpos\thead\tFunktion"), "column 4 .Funktion."),
        (table("{w} {t} O"), "column 3"),
        ("# global.columns = FORM UPOS NE\n" + table("{w}\t{t}\tO"), "column 3 .NE."),
        (table("{w}\t{t}\t", "word\ttag\tnote") * 1000 + "yes\tINTJ\tloud\n", "column 3 .note."),
        (records(lambda w, t, h: {"tokens": w, "Kopf": h}), "'Kopf'"),
        (records(lambda w, t, h: {"tokens": w, "head": h[1:]}), "'head'"),
        (records(lambda w, t, h: {"tokens": w, "head": w}), "the heads"),
        (records(lambda w, t, h: {"text": " ".join(w), "heads": h}), "'heads'"),
        ("sentence,gloss\nthe goat sleeps here .,a b c d\n", "'gloss'"),
    ],
    ids=range(9),
)
def test_what_is_not_read_is_named_once(tmp_path, text, name):
    for file in "ab":
        (tmp_path / file).write_text(text)
    with pytest.warns(UserWarning, match=f"not reading {name}") as caught:
        assert read_corpus(tmp_path)[0].words == WORDS[0]
    assert len(caught) == 1


def test_a_column_of_glosses_goes_to_misc(read):
    corpus = read(table("{w}\t{t}\tthe {w}|x", "word\tpos\tgloss"))
    assert corpus[1].misc_values("Gloss")[1] == r"the rain\px"
    assert read(table("{w}\t{t}", "word\tgloss"))[0].xpos == (None,) * 5


def test_conll_xs_projective_tree_is_not_taken_for_deps_and_misc(read):
    for options in {}, {"format": "conllx"}:
        with pytest.warns(UserWarning, match="PHEAD.*PDEPREL"):
            corpus = read(table("{i}\t{w}\t_\t{t}\t_\t_\t{h}\tdep\t{h}\tSBJ"), **options)
        assert corpus == read(table(CONLLU))


def test_a_space_in_xpos_or_feats_becomes_an_underscore(read):
    first = read_corpus(FIXTURES / "field" / "spaces-in-columns.conllu")[0]
    assert (first.xpos[0], first.features[0]) == ("det_sg", "Gloss=go_out")


@pytest.mark.parametrize("word", ['""""', '""', '"""', '"a"'])
def test_quotes_are_undone_only_if_a_spreadsheet_wrote_them(read, word):
    for template in CONLLU, "{w}\t{t}":
        for before in "", table(template) * 1000:
            assert read(before + table(template).replace("goat", word))[-2][1] == word
    spreadsheet = table("{w}\t{t}").replace("goat", '""""').replace("\n\n", "\n\t\n")
    assert read(spreadsheet)[0][1] == '"'


TOKENISED = "the goat sleeps here .\n" * 3000
PROSE = "The goat sleeps, I think.\n" * 2500
SLASHES = "the/DET goat/NOUN sleeps/VERB ./PUNCT\n"


@pytest.mark.parametrize(
    "first, second, message",
    [
        (TOKENISED, table(CONLLU), ":3001: the file changes here to a table"),
        (PROSE, table("{w}\t{t}"), ":2501: the file changes here to a table"),
        (PROSE, SLASHES * 3, ":2501: the file changes here to tagged words"),
        (TOKENISED, '{"text": "It rains."}\n' * 3, ":3001: the file changes here to JSON"),
        (TOKENISED, "(S (NP (NN rain)))\n" * 3, ":3001: the file changes here to bracketed"),
        (SLASHES * 2000, SLASHES.replace("/", "_") * 3, ":2001: the file changes here to tagged"),
        (TOKENISED, PROSE, "no longer tokenised"),
        (table("{w}\t{t}") * 1000, table("{w}\t{t}\t{h}"), ":11001: expected 2 columns"),
        (table("{w}\t{t}") * 1000, TOKENISED, ":11001: expected 2 columns"),
        (table("{w}\t{t}", "word\ttag") * 999, table("{t}\t{w}", "tag\tword"), "columns change"),
        (table(CONLLU) * 300, "# global.columns = ID FORM\n1\tyes\n", "columns change"),
    ],
    ids=range(11),
)
def test_a_format_that_changes_after_the_sample_is_refused(read, first, second, message):
    with pytest.raises(InputError, match=message):
        read(first + second)


def test_annotation_that_begins_after_the_sample_is_read(read):
    assert trees(read(table("{w}\t{t}\t_") * 1000 + table("{w}\t{t}\t{h}")))[-2:] == TREES
    bare = records(lambda w, t, h: {"tokens": w}) * 1000
    parsed = records(lambda w, t, h: {"tokens": w, "pos": t, "head": h})
    assert trees(read(bare + parsed))[-2:] == TREES


def test_markup_that_begins_after_the_sample_is_not_read_as_words(read):
    assert read(TOKENISED + '<doc id="1">\nit rains\n</doc>\n')[-1].words == ("it", "rains")


@pytest.mark.parametrize(
    "row", ["Ama\t–\tmother", "Juma\t:\tHabari yako?", "Chapter\tI", "AC/DC A/B tests."]
)
def test_a_text_may_hold_a_list_or_end_in_a_notice(read, row):
    assert len(read(PROSE + f"{row}\n" * 20)) > 2500
    assert len(read(TOKENISED + "All rights reserved, they say.\n" * 12)) == 3012


def test_a_label_beside_heads_is_a_relation(read):
    first = read(table("{i}\t{w}\t{h}\tdep", "id\tword\thead\tlabel"))[0]
    assert (first.xpos, first.relations) == ((None,) * 5, ("dep",) * 5)


def test_a_stated_format_holds_for_the_whole_file(read):
    assert read(TOKENISED + SLASHES * 3, format="text")[-1][0] == "the/DET"


@pytest.mark.parametrize("name", ["amharic.txt", "tibetan.txt"])
def test_word_dividers_show_running_text(read, name):
    path = FIXTURES / "spellings" / name
    corpus = read_corpus(path, format="prose")
    assert read_corpus(path) == corpus
    tokenised = read("".join(" ".join(sentence) + "\n" for sentence in corpus))
    assert [(s.words, s.cutting) for s in tokenised] == [(s.words, None) for s in corpus]

"""Reading a dictionary, in the forms in which people save one."""

import gzip

import pytest

import pyro_flowsyntax as fs
from pyro_flowsyntax.corpus import dictionary
from pyro_flowsyntax.corpus.dictionary import as_word_list

ROWS = [("mice", "NOUN", "mouse"), ("hunt", "NOUN", None), ("hunt", "VERB", None), ("é", "X", None)]


@pytest.fixture
def entries(tmp_path):
    def entries(content, name="words.tsv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [entry[:3] for entry in fs.read_dictionary(path, **options)]

    return entries


@pytest.mark.parametrize(
    "content",
    [
        "mice\tNOUN\tmouse\nhunt\tNOUN\nhunt\tVERB\né\tX\n",
        "\ufeffmice\tNOUN\tmouse\r\nhunt\tNOUN\t\r\n\r\nhunt\tVERB\t_\r\ne\u0301\tX\t\r\n",
        "mice,NOUN,mouse\nhunt,NOUN,\nhunt,VERB,\né,X,\n",
        "mice;noun;mouse\nhunt;Noun;\nhunt;verb;\né;x;\n",
        "# my words\nmice  NOUN  mouse\nhunt  NOUN\nhunt  VERB\né     X\n",
        "mice \t NOUN\tmouse \nhunt\tNOUN/VERB\né\tX\nhunt\tNOUN\n",
        'Word,POS,Lemma\nmice,NOUN,mouse\nhunt,"NOUN, VERB",\né,X,\n',
        "My words,,\n\nword,tag,lemma\nmice,NOUN,mouse\nhunt,NOUN,\nhunt,VERB,\né,\uff38,\n",
        "gloss\tlemma\tpart of speech\tform\nrodents\tmouse\tNOUN\tmice\n"
        "chase\t\tNOUN VERB\thunt\nand\t\tX\té\n",
    ],
)
def test_every_layout_gives_the_same_entries(entries, content):
    assert entries(content) == ROWS


def test_compressed_and_in_another_encoding(entries):
    content = "mice\tNOUN\tmouse\nhunt\tNOUN\nhunt\tVERB\né\tX\n"
    assert entries(gzip.compress(content.encode()), "words.tsv.gz") == ROWS
    assert entries(content.encode("utf-16"), encoding="utf-16") == ROWS


def test_words_may_be_marks_and_may_hold_spaces(entries):
    content = '"\tPUNCT\n,\tPUNCT\n#\tSYM\nhọc sinh\tNOUN\n'
    assert [word for word, _, _ in entries(content)] == ['"', ",", "#", "học sinh"]


def test_headwords_are_their_own_lemmas_and_keep_their_own_tags(entries):
    assert entries("headword\tps\nxale\tn\ndem\tv tr\n") == [
        ("xale", "n", "xale"),
        ("dem", "v_tr", "dem"),
    ]


def test_a_spreadsheet_with_decomposed_letters_and_phrases(entries):
    content = (
        "Headword,Part of Speech,Gloss\nwa\u0300ll,Proper Noun,a part of it\nba,n/v,to leave\n"
    )
    assert entries(content, "lexicon.txt") == [
        ("wàll", "Proper_Noun", "wàll"),
        ("ba", "n", "ba"),
        ("ba", "v", "ba"),
    ]


def test_python_values_give_the_same_entries():
    assert [entry[:3] for entry in as_word_list(ROWS)] == ROWS
    by_word = {"hunt": ["NOUN", "VERB"], "é": "X"}
    assert [entry[:3] for entry in as_word_list(by_word)] == ROWS[1:]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "gives no word a tag"),
        ("mice\nhunt\n", "gives no word a tag"),
        ("\\lx ba\n\\ps v\n", "Toolbox"),
        ("é\tX\n".encode("cp1252"), "save the dictionary in that encoding"),
        ("NOUN\tmice\nVERB\thunt\n", "first column .* holds tags"),
        ("mice\tmouse\tNOUN\nhunts\thunt\tVERB\n", "third column .* holds tags"),
        ("mice\tNOUN\tmouse\trodents\n", r"words.tsv:1: this row has 4 cells"),
        ("a\tNOUN\nb\tNOUN\nc\tNUON\n", r"words.tsv:3: the tag NUON .* did you mean NOUN"),
        ("a\tNOUN\n\tNOUN\n", r"words.tsv:2: this row has no word"),
        ("".join(f"w{n}\t{100 - n}\n" for n in range(30)), "does not look like tags"),
        ("".join(f"xale{'e' * n}\tNOUN\tchild\n" for n in range(12)), "looks like glosses"),
    ],
)
def test_an_unclear_file_is_refused(entries, content, message):
    with pytest.raises(fs.InputError, match=message):
        entries(content)


@pytest.mark.parametrize("value", [5, ["mice"], [("mice", 3)], {"mice": 3}])
def test_other_values_are_refused(value):
    with pytest.raises(fs.InputError, match="dictionary"):
        as_word_list(value)


def test_an_endless_list_is_refused(monkeypatch):
    monkeypatch.setattr(dictionary, "MOST_ENTRIES", 10)
    with pytest.raises(fs.InputError, match="limit of 10"):
        as_word_list(iter(lambda: ("a", "X"), None))

"""Files as other tools write them. Those of fixtures/formats hold made-up, model-labelled text."""

import csv
import gzip
import io
import json
import random
import shutil
import tracemalloc

import pytest
from helpers import FIXTURES

from pyro_flowsyntax.corpus import FORMATS, read_corpus, write_corpus
from pyro_flowsyntax.corpus.tokenisation.settings import Tokenisation
from pyro_flowsyntax.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*not reading")
CASES = FIXTURES / "formats"
# What each file must give as clean.conllu does.
SAME = {
    ("words", "xpos", "heads"): "packed.conllu.xz packed.conllu.bz2 plus.cupt plus.conllup "
    "conll2009.txt",
    ("words", "xpos"): "conll2003.txt docstart.tsv commented.tsv header.tsv titled.tsv "
    "tag-rows.csv slashes.txt underscores.txt vertical.vrt treetagger.txt historical.psd",
    ("words",): "records.jsonl tokens.jsonl texts.csv wiki_00",
}
PAIRS = [
    [("Sie", "PPER"), ("sagt", "VVFIN"), (",", "$,"), ('"', "$("), ("ja", "PTKANT"), (".", "$.")],
    [("#neu", "XY"), ("ist", "VAFIN"), ("1/2", "CARD"), ("!", "$.")],
    [("Öl", "NN"), ("fließt", "VVFIN"), (".", "$.")],
]
TEXTS = ["Sie sagt, es regnet.", "Das Öl fließt nicht.", "Wer kommt heute mit?"]
TOKENISED = ["Sie sagt , es regnet .", "Das Öl fließt nicht .", "Wer kommt heute mit ?"]


def rows(template, above="", below="\n"):
    """PAIRS, with {w}ord, {t}ag, {l}emma, {i}d, {s}entence and {n}umber in the file."""
    numbers = iter(range(99))
    return "".join(
        above
        + "".join(
            template.format(w=w, t=t, l=w.lower(), i=i, s=s, n=next(numbers)) + "\n"
            for i, (w, t) in enumerate(sentence, 1)
        )
        + below
        for s, sentence in enumerate(PAIRS, 1)
    )


def sheet(table, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(table)
    return text.getvalue()


def inline(template):
    return "\n".join(" ".join(template.format(w=w, t=t, l=w.lower()) for w, t in s) for s in PAIRS)


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def pairs(corpus):
    return [list(zip(s, s.xpos, strict=True)) for s in corpus]


def spaced(corpus):
    return [" ".join(sentence) for sentence in corpus]


@pytest.mark.parametrize(
    "name, parts", [(n, p) for p, names in SAME.items() for n in names.split()]
)
def test_other_tools_files_give_the_same_sentences(read, name, parts):
    def annotation(corpus):
        return [[getattr(sentence, part) for part in parts] for sentence in corpus]

    clean, content = annotation(read_corpus(CASES / "clean.conllu")), (CASES / name).read_bytes()
    assert annotation(read_corpus(CASES / name)) == annotation(read(content)) == clean
    if not name.startswith("packed"):
        assert annotation(read(b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"), name)) == clean


@pytest.mark.parametrize(
    "name, kind",
    [
        ("page.html", "HTML"),
        ("letter.rtf", "RTF"),
        ("negra.export", "NEGRA"),
        ("mecab.txt", "MeCab"),
    ],
)
def test_other_things_are_refused_by_name(read, name, kind):
    with pytest.raises(InputError, match=kind):
        read((CASES / name).read_bytes())


@pytest.mark.parametrize(
    "text, kind",
    [
        ("^Owls/owl<n><pl>$ ^hunt/hunt<vblex>$\n", "Apertium"),
        ('"<Owls>"\n\t"owl" N Pl\n"<hunt>"\n\t"hunt" V\n', "VISL"),
        ("[('Owls', 'NNS'), ('hunt', 'VBP')]\n", "printed Python"),
    ],
)
def test_other_tools_analyses_are_not_learned_as_words(read, text, kind):
    with pytest.raises(InputError, match=kind):
        read(text)


def test_a_tar_archive_is_refused_by_name(tmp_path):
    archive = shutil.make_archive(tmp_path / "treebank", "gztar", CASES, "clean.conllu")
    with pytest.raises(InputError, match="tar archive"):
        read_corpus(archive)


GRID = [row for sentence in PAIRS for row in [*sentence, ("", "")]]
TAGGED = {
    "German names": "Wort\tWortart\n" + rows("{w}\t{t}"),
    "unknown names": "Sana\tSanaluokka\n" + rows("{w}\t{t}"),
    "names in another order": "pos\tlemma\ttoken\n" + rows("{t}\t{l}\t{w}"),
    "names, repeated": rows("{w}\t{t}", above="word\ttag\n"),
    "a sentence column": "sentence_id\tword\tPOS\tTag\n" + rows("{s}\t{w}\t{t}\tO", below=""),
    "pandas's index": "\tword\ttag\n" + rows("{n}\t{w}\t{t}"),
    "numbered blank rows": sheet([("", "word", "tag"), *((n, *r) for n, r in enumerate(GRID))]),
    "a title and no names": "Field notes\t\n\t\n" + rows("{w}\t{t}"),
    "escapes": rows("{w}\t{t}", above="<s>\n", below="</s>\n").replace('"', "&quot;"),
    "hashes": inline("{w}#{t}"),
    "backslashes": inline("{w}\\{t}"),
    "slashes and comments": "# from a newspaper\n" + inline("{w}/{t}"),
    "a counter": rows("{n}\t{w}\t{t}"),
    "an empty first column": rows("\t{w}\t{t}"),
    "no blank lines": rows("{w}\t{t}\t{l}", below=""),
    "IDs and no blank lines": rows("{i}\t{w}\t{t}", below=""),
    "lemma first": rows("{w} {l} {t} O O"),
    "five columns": rows("{i}\t{w}\t{l}\t{t}\tO"),
    "2009 with predicates": rows("{i}\t{w}\t_\t_\t{t}" + "\t_" * 9).replace("_\n", "_\tA0\n", 6),
    "declared": "# global.columns = XPOS NE FORM\n" + rows("{t}\tO\t{w}"),
    "comments": rows("{w}\t{t}", above="#id=7\tnews\n#note\n"),
    "vertical": "<?xml version='1.0'?>\n"
    + rows("{w}\t{t}\n<g/>", above='<s n="1">\n', below="</s>\n"),
    "semicolons": "sep=;\n" + sheet(GRID, ";"),
    "a title": sheet([("Notes, day 2", ""), ("", ""), ("Token", "POS"), *GRID]),
    "quoted tabs": sheet(GRID, "\t"),
    "all quoted": sheet([("word", "tag"), *GRID], "\t", quoting=csv.QUOTE_ALL),
    "slashes": inline("{w}/{t}"),
    "bars": inline("{w}|{t}"),
    "factors": inline("{w}|{l}|{t}"),
    "slashes, downwards": rows("{w}/{t}"),
    "lists": lines({"tokens": [w for w, _ in s], "pos_tags": [t for _, t in s]} for s in PAIRS),
    "objects": lines({"tokens": [{"text": w, "tag": t} for w, t in s]} for s in PAIRS),
}


@pytest.mark.parametrize("kind", TAGGED)
def test_words_and_tags_are_found(read, kind):
    assert pairs(read(TAGGED[kind])) == PAIRS


def test_lower_case_tags(read):
    for text in (
        "the/at owl/nn ./.\nit/pps flew/vbd ./.",
        "the at\nowl nn\n. .\n\nit pps\nflew vbd\n. .",
    ):
        assert [s.xpos for s in read(text)] == [("at", "nn", "."), ("pps", "vbd", ".")]


def test_columns_name_any_layout(read):
    assert pairs(read(rows("{t}\t{w}"), columns="XPOS,FORM")) == PAIRS
    assert pairs(read(rows("d {s} {i} {w} {t} * - - -"), columns="_,_,_,form,xpos")) == PAIRS
    assert pairs(read(rows("{s} {w} {t}", below=""), columns=["SENTENCE", "FORM", "XPOS"])) == PAIRS
    assert pairs(read(inline("{w}|{t}|O"), columns="FORM,XPOS,_")) == PAIRS
    assert read("a\tb\n", "a.conllu", columns="UPOS,FORM")[0].upos == ("a",)


@pytest.mark.parametrize(
    "text",
    [
        "a\tX\t2\n#other\t\t\nc\tY\t\nd\t\t0\n",
        "a\tX\t2\n#other\nc\tY\t_\nd\t_\t0\n",
        "word,tag,head\na,X,2\n#other,,\nc,Y,\nd,,0\n",
        "1\ta\t\t\tX\t\t2\t\t\t\n2\t#other"
        + "\t" * 8
        + "\n3\tc\t\t\tY\t\t\t\t\t\n4\td\t\t\t\t\t0\t\t\t",
    ],
)
def test_a_file_may_be_half_annotated(read, text):
    (sentence,) = read(text, format="conllu" if text[0] == "1" else None)
    assert sentence.words == ("a", "#other", "c", "d")
    assert (sentence.xpos, sentence.heads) == (("X", None, "Y", None), (2, None, None, 0))


@pytest.mark.parametrize("row", ["#other", "#other\t", "#other\t_"])
def test_a_hashtag_may_start_a_sentence(read, row):
    corpus = read(f"a\tX\nb\tY\n\n# a comment\nc\tX\n\n{row}\nd\tY\n\ne\tX\n")
    assert spaced(corpus) == ["a b", "c", "#other d", "e"]


def test_historical_trees_lose_what_is_no_word(read):
    (sentence,) = read(
        "( (CODE <P_1>))\n( (IP (NP-SBJ *con*) (VBD saw) (CODE {x}) (C 0) (NUM 0) (NP *T*-1))"
        " (ID A,1.2))"
    )
    assert sentence.words == ("saw", "0")


RECORDS = {
    "another name": lines({"id": "a1", "inhalt": text} for text in TEXTS),
    "a title too": lines({"title": "Ein langer Titel", "text": text} for text in TEXTS),
    "nested": lines({"doc": {"inhalt": text}} for text in [*TEXTS, None]),
    "an array": json.dumps([{"text": text} for text in TEXTS], indent=2),
    "wrapped": json.dumps({"version": 1, "data": [{"text": text} for text in TEXTS]}),
    "a list of texts": lines([{"sätze": TEXTS, "labels": [0, 1, 0]}]),
    "strings": json.dumps(TEXTS),
    "bare lists": lines(text.split() for text in TOKENISED),
    "tokenised": lines({"text": text} for text in TOKENISED),
    "semicolons": sheet([("Nr", "Satz"), *enumerate(TEXTS)], ";"),
    "no names": "".join(f"{n}\t{text}\n" for n, text in enumerate(TEXTS, 1)),
    "line breaks": sheet([("text", "label"), ("\n\n".join(TEXTS), "a")], "\t"),
    "a stray tab": sheet([("id", "text"), *enumerate(TEXTS)]).replace("Das ", "Das\t"),
    "lists in cells": sheet([("id", "tokens"), *((1, text.split()) for text in TOKENISED)]),
}


@pytest.mark.parametrize("kind", RECORDS)
def test_the_text_of_records_is_found(read, kind):
    assert spaced(read(RECORDS[kind])) == TOKENISED


def test_short_texts_are_not_words(read):
    assert spaced(read("id,review,stars\n1,Good food,5\n2,Too slow,1\n3,So so,2")) == [
        "Good food",
        "Too slow",
        "So so",
    ]
    assert spaced(read("id,text,label\n1,Yes,a\n2,#no,b\n")) == ["Yes", "#no"]


def test_a_field_may_be_named(read):
    both = [{"de": text, "en": "It rains all day."} for text in TEXTS]
    for text in lines(both), sheet([("de", "en"), *(record.values() for record in both)]):
        assert spaced(read(text, field="de")) == TOKENISED
        assert spaced(read(text, field="de", format="text")) == TEXTS
        with pytest.raises(InputError, match="give `field` one of 'de', 'en'"):
            read(text)
        with pytest.raises(InputError, match="no field 'fr'"):
            read(text, field="fr")
    assert spaced(read(sheet((record.values() for record in both), "\t"), field="1")) == TOKENISED
    assert spaced(read(sheet([["text"], *([text] for text in TEXTS)]), "one.csv")) == TOKENISED


def test_text_without_spaces_is_running_text(read):
    for text in (
        "今天天气很好\n我不喜欢\n",
        "ฉันชอบไปอ่านหนังสือที่ห้องสมุดทุกวัน\n",
        "编号,文本\n1,猫来了。\n2,狗走了。\n",
    ):
        assert all(sentence.cutting for sentence in read(text))
    assert "".join(w for s in read(text) for w in s) == "猫来了。狗走了。"


def test_lines_without_full_stops_stay_apart(read):
    assert spaced(read("then they left, we think\n" * 13)) == ["then they left , we think"] * 13


def test_running_text_is_tokenised_as_told(read):
    assert read(TEXTS[0], language="de")[0].cutting == Tokenisation("de")
    old = Tokenisation("fr", rules=1)
    assert read(TEXTS[0], cutting=old)[0].cutting == old
    assert read(lines([{"text": TEXTS[0]}]), cutting=old, language="de")[0].cutting == Tokenisation(
        "de", 1
    )


@pytest.mark.parametrize(
    "text, message",
    [
        ('{"text": "It rains."}\n{"text": "It\n', ":2: this is not JSON"),
        ('{"text": "It rains."}\n{"body": "It pours."}\n', ":2: a record has no field 'text'"),
        ('{"text": "It rains."}\n{"text": 7}\n', ":2: 'text' should be text"),
        ('{"tokens": ["a", null]}\n', ":1: expected a token"),
        ('{"text": "a \\ud83d b"}\n', ":1: the escape"),
        (
            "id,text\n1,It rains a lot.\n2,It pours all day.\n3,Yes, it does.\n",
            ":4: .* needs quotes",
        ),
        ('id,text\n1,It rains a lot.\n2,"It pours.\n3,It is wet.\n', ":3: .* quotes do not pair"),
        ("word,tag\na,X\nb,Y\nc,X\n,,,\nd,Y\n", ":5: a cell that is a comma"),
        (rows("d\t{s}\t{i}\t{w}\t{t}\t*\t-\t-"), "which of 8 columns"),
        ("<TEI>\n<p>It rains.</p>\n</TEI>\n", "XML"),
        ("1\n00:00:01,000 --> 00:00:02,000\nIt rains.\n", "subtitles"),
        ("<!-- saved -->\n<html>\nIt rains.\n</html>\n", "HTML"),
        ("%PDF-1.4\n", "PDF"),
    ],
    ids=range(13),
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_compression_is_written_by_name_and_read_by_content(read, tmp_path, suffix):
    write_corpus(map(str.split, TOKENISED), tmp_path / f"a{suffix}")
    packed = (tmp_path / f"a{suffix}").read_bytes()
    assert not packed.startswith(b"#")
    assert (
        spaced(read(packed, "misnamed.gz"))
        == spaced(read("\n".join(TOKENISED), f"b{suffix}"))
        == TOKENISED
    )
    with pytest.raises(InputError, match="damaged or cut short"):
        read(packed[:-9])


@pytest.mark.parametrize(
    "start, piece",
    [
        ("", "owl "),
        ("", "owl\tNN\n"),
        ("", "they flew, they hunted. then the\n"),
        ("(S (NP ", "(NN owl)\n"),
        ('[{"a":\n', " " * 99 + "1,\n"),
    ],
)
def test_an_endless_line_or_sentence_is_refused_in_little_memory(read, monkeypatch, start, piece):
    monkeypatch.setattr("pyro_flowsyntax.corpus.lines.MAX_ROWS", 1000)
    block = gzip.compress(piece.encode() * (10**6 // len(piece)))
    bomb = gzip.compress(start.encode()) + block * 500
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="10,000,000 characters"):
            read(bomb)
        assert tracemalloc.get_traced_memory()[1] < 60e6
    finally:
        tracemalloc.stop()


def test_any_text_is_read_or_refused_in_our_words(read):
    rng = random.Random(0)
    pieces = [
        *'\t\t\n\n\n ,;|/_#"[]{}().',
        "1",
        "2",
        "0",
        "word",
        "tag",
        "NN",
        "<s>",
        "</s>",
        "a b c",
    ]
    for _ in range(600):
        text = "".join(rng.choices(pieces, k=rng.randrange(25)))
        options = rng.choice(
            [{}, {}, {"format": rng.choice(FORMATS)}, {"columns": "FORM,_"}, {"field": "word"}]
        )
        try:
            assert all(sentence.to_conllu() for sentence in read(text, **options))
        except InputError:
            continue

import gzip
import io
import itertools
import pickle
import re
import subprocess
import sys
import unicodedata
import zipfile

import pytest

from pyro_flowsyntax.corpus import Sentence, iter_corpus, read_corpus, write_corpus
from pyro_flowsyntax.corpus.lines import read_lines
from pyro_flowsyntax.corpus.sentence import all_tagged, ranked
from pyro_flowsyntax.errors import InputError

CONLLU = """\
# sent_id = a
# text = Zoë's 10 000 _ #tags
1-2\tZoë's\t_\t_\t_\t_\t_\t_\t_\t_
1\tZoë\tZoë\tPROPN\tNNP\tNumber=Sing\t5\tnmod\t5:nmod\tConfidence=0.1|Note=x
2\t's\t's\tPART\tPOS\t_\t1\tcase\t1:case\t_
2.1\thas\t_\t_\t_\t_\t_\t_\t0:root\t_
3\t10 000\t_\tNUM\t_\t_\t5\tnummod\t5:nummod\t_
4\t_\t_\tPUNCT\tNFP\t_\t5\tpunct\t5:punct\t_
5\t#tags\ttag\tNOUN\tNNS\t_\t0\troot\t0:root\t_

# sent_id = b
# text = Yes
1\tYes\t_\tINTJ\tUH\t_\t0\troot\t_\t_

"""
WORDS = [("Zoë", "paid", "."), ("#", "5", "fell", ".")]
TAGS = [("NNP", "VBD", "."), ("#", "CD", "VBD", ".")]
HEADS = [(2, 0, 2), (3, 1, 0, 3)]


def table(template):
    return "".join(
        "".join(template.format(i, *row) + "\n" for i, row in enumerate(zip(*s, strict=True), 1))
        + "\n"
        for s in zip(WORDS, TAGS, HEADS, strict=True)
    )


# Each holds WORDS; the flags say whether it holds TAGS and HEADS.
SAMPLES = {
    "conllx": (table("{0}\t{1}\t_\t_\t{2}\t_\t{3}\tDEP\t_\t_"), True, True),
    "conllx, eight": (table("{0}\t{1}\t_\t_\t{2}\t_\t{3}\tDEP"), True, True),
    "conllx, spaces": (table("{0} {1} _ _ {2} _ {3} DEP _ _"), True, True),
    "four": (table("{0}\t{1}\t{2}\t{3}"), True, True),
    "four, aligned": (table("{0:>2}  {1:6} {2:4} {3}"), True, True),
    "malt": (table("{1}\t{2}\t{3}\tDEP"), True, True),
    "three": (table("{1}\t{2}\t{3}"), True, True),
    "three, spaces": (table("{1} {2} {3}"), True, True),
    "three, numbered": (table("{0}\t{1}\t{2}"), True, False),
    "two": (table("{1}\t{2}"), True, False),
    "two, spaces": (table("{1} {2}"), True, False),
    "two, numbered": (table("{0}\t{1}"), False, False),
    "one": (table("{1}"), False, False),
    "mrg": (
        "( (S (NP-SBJ (NNP Zoë))\n  (VP (VBD paid) (NP (-NONE- *)))\n  (. .)))\n"
        "(S (NP (# #) (QP-1 (CD 5) )) (VP (VBD fell)) (. .))\n",
        True,
        False,
    ),
    "text": ("Zoë paid .\n# 5 fell .\n", False, False),
    "prose": ("Zoë paid.\n#5 fell.\n", False, False),
}
HABITS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "no last newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: ("\n\n" + text.replace("\n\n", "\n\n \n\n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "trailing tabs": lambda text: text.replace("\n", "\t\n").encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def conllu(corpus):
    return "".join(sentence.to_conllu() for sentence in corpus)


def spaced(corpus):
    return [" ".join(sentence) for sentence in corpus]


def test_conllu_is_read_and_written_back_unchanged(read):
    first, second = corpus = read(CONLLU)
    assert list(first) == ["Zoë", "'s", "10 000", "_", "#tags"]
    assert first.upos == ("PROPN", "PART", "NUM", "PUNCT", "NOUN")
    assert first.xpos == ("NNP", "POS", None, "NFP", "NNS")
    assert first.heads == (5, 1, 5, 5, 0)
    assert second.location.endswith("corpus:13")
    assert [first.location_of(i).rpartition(":")[2] for i in range(5)] == list("45789")
    assert conllu(corpus) == CONLLU
    assert pickle.loads(pickle.dumps(corpus)) == corpus


def test_annotating_changes_only_its_own_columns(read):
    original = read(CONLLU)[0]
    changed = original.with_tags("abcde", confidence=[0.9734, 1, 1, 1, 1])
    lines = changed.with_heads([0, 1, 1, 1, 1]).to_conllu().splitlines()
    assert lines[:3] == CONLLU.splitlines()[:3]
    assert lines[3] == "1\tZoë\tZoë\tPROPN\ta\tNumber=Sing\t0\troot\t_\tNote=x|Confidence=0.973"
    assert lines[4] == "2\t's\t's\tPART\tb\t_\t1\tdep\t_\tConfidence=1.000"
    assert lines[5].startswith("3\t")  # The empty node went with the enhanced graph.
    assert lines[6].split("\t")[7] == "punct"
    assert original.with_tags("abcde", "upos").xpos == original.xpos
    assert CONLLU.startswith(original.to_conllu())


def misc_cells(sentence):
    rows = [line.split("\t") for line in sentence.to_conllu().splitlines()]
    return [row[9] for row in rows if row and row[0].isdecimal()]


def test_a_misc_entry_is_set_replaced_and_removed_without_touching_others(read):
    original = read(CONLLU)[0]
    assert original.misc_values("Note") == ("x", None, None, None, None)
    assert original.misc_values("Not") == original.misc_values("Absent") == (None,) * 5

    noted = original.with_misc_values("Note", ["y", "a=b", None, None, None])
    assert misc_cells(noted) == ["Confidence=0.1|Note=y", "Note=a=b", "_", "_", "_"]
    assert noted.misc_values("Note") == ("y", "a=b", None, None, None)
    assert read(noted.to_conllu())[0].misc_values("Note") == noted.misc_values("Note")
    assert misc_cells(noted.with_misc_values("Note", [None] * 5)) == ["Confidence=0.1", *"____"]
    assert CONLLU.startswith(original.to_conllu())


def test_running_text_keeps_its_spacing_in_misc(read):
    (sentence,) = read("Owls hunt.", format="prose")
    assert sentence.misc_values("SpaceAfter") == (None, "No", None)
    noted = sentence.with_misc_values("Note", "abc")
    assert misc_cells(noted) == ["Note=a", "SpaceAfter=No|Note=b", "Note=c"]


def test_new_tags_remove_only_the_confidence_of_the_tags_that_they_replace():
    sentence = Sentence(["Owls", "hunt"]).with_misc_values("Note", ["a", "b"])
    sentence = sentence.with_heads([2, 0], confidence=[0.25, None])
    sentence = sentence.with_tags(["N", "N"], confidence=[0.75, 0.5])
    expected = ["Note=a|HeadConfidence=0.250|Confidence=0.750", "Note=b"]
    assert misc_cells(sentence.with_tags(["N", "V"])) == expected
    assert misc_cells(next(all_tagged([sentence], ["N", "V"], [0, 1], upos=True))) == expected
    assert misc_cells(sentence.with_tags(["NOUN", "VERB"], "upos")) == misc_cells(sentence)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: Sentence("a string"),
        lambda: Sentence(["a"]).with_tags(["x", "y"]),
        lambda: Sentence(["a"]).with_tags(["x y"]),
        lambda: Sentence(["a"]).with_heads([2]),
        lambda: Sentence(["a"]).with_misc_values("Note", ["x", "y"]),
        lambda: Sentence(["a"]).with_misc_values("Note", ["x|y"]),
        lambda: Sentence(["a\tb"]).to_conllu(),
        lambda: Sentence([]).to_conllu(),
    ],
)
def test_what_conllu_cannot_hold_is_refused(misuse):
    with pytest.raises(InputError):
        misuse()


@pytest.mark.parametrize("kind", SAMPLES)
def test_each_format_is_detected_however_it_was_saved(read, kind):
    text, has_tags, has_heads = SAMPLES[kind]
    corpus = read(text)
    assert [s.words for s in corpus] == WORDS
    assert [s.xpos for s in corpus] == (TAGS if has_tags else [(None,) * 3, (None,) * 4])
    if has_heads:
        assert [s.heads for s in corpus] == HEADS
    for habit, save in HABITS.items():
        assert unicodedata.normalize("NFC", conllu(read(save(text)))) == conllu(corpus), habit


def test_parsed_output_of_every_format_passes_the_validator_at_level_2(read, tmp_path):
    corpus = [s for text, *_ in SAMPLES.values() for s in read(text)] + read(CONLLU)
    corpus += read("1-2\tdu\n1\tde\n2\tle\n3\tpain\n", columns="ID,FORM")
    corpus = [s.with_tags(["NOUN"] * len(s), "upos").with_heads(range(len(s))) for s in corpus]
    corpus += [ranked(s, rank, -1.0) for s in corpus for rank in (1, 2)]
    write_corpus(corpus, tmp_path / "out.conllu")
    from udtools.validator import Validator

    assert Validator(lang="ud", level=2).validate_files([str(tmp_path / "out.conllu")]).passed()


def test_further_analyses_and_an_id_with_spaces_pass_the_validator(read, tmp_path):
    comments = "# newdoc id = d\n# newpar\n# sent_id = tale 1\n# parallel_id = pud/n1\n"
    (sentence,) = read(comments + "1\tHi\t_\tINTJ\t_\t_\t0\troot\t_\tSpaceAfter=No\n")
    path = tmp_path / "out.conllu"
    write_corpus([ranked(sentence, rank, -1.0) for rank in (1, 2)], path)
    from udtools.validator import Validator

    assert Validator(lang="ud", level=3).validate_files([str(path)]).passed()
    assert path.read_text().startswith(comments.replace("tale 1", "tale_1"))


def test_every_sentence_is_written_with_a_text_and_an_id_of_its_own(read, capsys):
    plain, (named, _) = Sentence(["Owls", "hunt"]), read(CONLLU)
    numbered = read("# sent_id = 1\n1\tHi\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n2\t!" + "\t_" * 8)
    write_corpus([plain, ranked(plain, 2, 0), named, named, *numbered, plain])
    written = capsys.readouterr().out
    assert re.findall("sent_id = (.*)", written) == ["1", "1-rank2", "a", "a-3", "1-4", "5"]
    assert re.findall("text = (.*)", written)[-2:] == ["Hi!", "Owls hunt"]


@pytest.mark.parametrize(
    "lines",
    [
        ["# 1 is the best .", "( see below ) ."],
        ["( A ( nested ) aside ) opens this line .", "It does n't end here ."],
        ["They bought Acme Inc.", "Mr. Ito , of the U.S. , sold ."],
        ["1 owl flew off", "2 owls came back to the barn", "3 stayed"],
        ["owls hunt", "mice hide"],
        ["the owls hunt at night"] * 12 + ["then they left, we think"],
        ["the owls hunt"] * 3 + ["they left, we think"],
        ["the owls hunt at night"] * 40 + ["they left, we think", "so they said."],
        ["the owls hunt at night"] * 9 + ["1 owls NNS 0"],
        ["học_sinh đi học", "giáo_viên giảng_bài"],
        ["and/or 1/2 of it , I said", "TCP/IP and AC/DC ."],
        ["<unk>", "<s> the <unk> hunts </s>"],
        ['[ " no " , she said ]', "{ a b }"],
        ["3,000 owls flew", "4,500 mice hid"],
        ["ฉัน ไป ห้องสมุด", "彼 は 駅 で 切符 を 買い まし た 。"],
        ["no marks here and don't split"],
        ["उल्लू उड़ा ।", "चूहा , बेचारा , छिपा ।"],
    ],
)
def test_tokenised_text_is_never_cut_again(read, lines):
    assert spaced(read("\n".join(lines))) == lines


@pytest.mark.parametrize(
    "text, message",
    [
        (CONLLU.replace("\tcase\t", "\t"), r":5: expected 10 columns .* found 9"),
        (CONLLU.replace("\t's\t's", "\t\t's"), ":5: FORM is empty"),
        (CONLLU.replace("\t1\tcase", "\t9\tcase"), ":5: HEAD must be .* 0 to 5, not '9'"),
        (CONLLU.replace("\n\n", "\n", 1), ":12: .* blank line missing"),
        (CONLLU.replace("1-2", "1-7"), ":3: the ID 1-7"),
        (CONLLU + "# sent_id = c\n", ":15: no sentence follows"),
        ("My treebank, v2.\n" + CONLLU, ":1: expected 10 columns"),
        ("1 Owls NNS 2\n2 hunt VBP 0\n3 mice NNS\n4 . . 2\n", ":3: expected 4 columns"),
        ("My tags\nOwls\tNNS\nhunt\tVBP\n", ":1: expected 2 columns"),
        ("NNS\tOwls\nVBP\thunt\n", "tags before words"),
        ("owls noun\nhunt verb\n\nmice noun\nhide verb\n", '`format="columns"` or `format="text"`'),
        ("( (S (NP (NN owl))\n( (S (NP (NN cat))))\n", ":1: .* lacks a closing bracket"),
        ("(S (NP (NN owl)))\n)\n", r":2: '\)' stands outside"),
        ("(S (NP (DT an)\n(NN barn owl)))\n", r":2: expected \(TAG word\)"),
        ("ok .\ncafé .\n".encode("latin-1"), ":2: .* not utf-8 text; .* `encoding`"),
        ("ok .\n".encode("utf-16"), ":1: .* `encoding`"),
        (gzip.compress(b"ok .\n" * 99)[:-9], "cut short"),
    ],
    ids=itertools.count(),
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_options_override(read):
    assert spaced(read("Hi, owl.", format="text")) == ["Hi, owl."]
    assert spaced(read("café .".encode("utf-16"), encoding="utf-16")) == ["café ."]
    for option in ("format", "encoding"):
        with pytest.raises(InputError, match=f"unknown {option}"):
            read("a", **{option: "nonsense"})


def test_a_table_may_be_partly_tagged(read):
    assert read("Owls\t\nhunt\tVBP\nmice\t\nnow\t_\n")[0].xpos == (None, "VBP", None, None)


def test_traces_are_dropped_and_heads_renumbered(read):
    (sentence,) = read("*\t-NONE-\t2\nGo\tVB\t0\n*T*\t-NONE-\t2\nhome\tNN\t3\n")
    assert (sentence.words, sentence.heads) == (("Go", "home"), (0, 1))


def test_a_first_word_keeps_its_id_when_a_later_trace_is_dropped(read):
    (sentence,) = read("Owls\tNNS\t3\n*\t-NONE-\t3\nhunt\tVBP\t0\nmice\tNNS\t1\n")
    assert (sentence.words, sentence.heads) == (("Owls", "hunt", "mice"), (2, 0, 1))


@pytest.mark.parametrize(
    "tree, heads",
    [
        ("(S (NP-SBJ=1 (DT the) (NN owl)) (VP (MD can) (VP (VB fly))) (. .))", (2, 3, 0, 3, 3)),
        ("(NP (NP (NNP Ito) (POS 's)) (NN owl))", (2, 3, 0)),
        ("(NP (NP (NNS owls)) (PP (IN in) (NP (NNS barns))))", (0, 1, 2)),
        ("(NP (NNS owls) (CC and) (NNS mice))", (0, 1, 1)),
        ("(SBAR (-NONE- 0) (S (NP (-NONE- *)) (VP (TO to) (VP (VB go)))))", (0, 1)),
        ("(FRAG (NP (NN owl)) (. !))", (0, 1)),
    ],
)
def test_trees_get_collins_heads(read, tree, heads):
    assert read(f"*x* notice *x*\n( {tree} )")[0].heads == heads


def test_folders_are_read_in_order(tmp_path, caplog):
    for name in ("03/a.mrg", "02/b.mrg", "02/a.mrg", "02/.a.mrg", "README", "MERGE.LOG"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"( (NP (NN {name})) )")
    assert spaced(read_corpus(tmp_path)) == ["02/a.mrg", "02/b.mrg", "03/a.mrg"]
    assert "MERGE.LOG" in caplog.text
    with pytest.raises(InputError, match="absent: no such file"):
        iter_corpus([tmp_path, tmp_path / "absent"])


def test_standard_input_is_streamed(monkeypatch):
    source = io.BytesIO(b"owls hunt .\n" * 100_000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(source)))
    first = next(iter_corpus("-"))
    assert (first.words, first.location) == (("owls", "hunt", "."), "<stdin>:1")
    assert source.tell() < 200_000


def test_a_pipe_is_utf8_in_any_locale_and_needs_no_torch(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    code = (
        "import sys; from pyro_flowsyntax.corpus import *; write_corpus(iter_corpus('-'));"
        "assert 'torch' not in sys.modules"
    )
    piped = gzip.compress(CONLLU.encode())
    assert subprocess.check_output([sys.executable, "-c", code], input=piped) == CONLLU.encode()


@pytest.mark.parametrize("name", ["a.conllu", "a.conllu.gz"])
def test_a_file_can_be_rewritten_in_place(read, tmp_path, name):
    write_corpus(read(CONLLU), tmp_path / name)
    write_corpus(iter_corpus(tmp_path / name), tmp_path / name)
    unpack = gzip.decompress if name.endswith(".gz") else bytes
    assert unpack((tmp_path / name).read_bytes()) == CONLLU.encode()


def test_real_conllu_is_written_back_unchanged(real_data):
    paths = [*real_data.glob("conllu-valid/*.conllu"), real_data / "hi_pud-ud-test.conllu"]
    for path in paths:
        assert conllu(read_corpus(path)).encode() == path.read_bytes(), path


def test_converted_treebank_agrees_with_the_sample(real_data, tmp_path):
    with zipfile.ZipFile(real_data / "treebank.zip") as archive:
        archive.extractall(tmp_path, [name for name in archive.namelist() if "combined/" in name])
    ours, theirs = read_corpus(tmp_path), read_corpus(real_data / "wsj-sample.conll")
    assert [(s.words, s.xpos) for s in ours] == [(s.words, s.xpos) for s in theirs]
    heads = ([head for s in corpus for head in s.heads] for corpus in (ours, theirs))
    same = [a == b for a, b in zip(*heads, strict=True)]
    assert 100 * sum(same) / len(same) == pytest.approx(84.9, abs=0.05)


def test_a_subclass_of_sentence_keeps_its_slots():
    class Numbered(Sentence):
        __slots__ = ("number",)

    sentence = Numbered(["a", "owl"])
    sentence.number = 3
    assert sentence.with_tags(["1", "2"]).with_heads([2, 0]).number == 3


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_keep_their_numbers_and_checks_far_into_a_file(tmp_path, end):
    lines = ["é" * (n % 23) for n in range(9000)]
    marked = [*lines[:7000], "\ufeff" + lines[7000], *lines[7001:]]
    (path := tmp_path / "long.txt").write_bytes(end.join(marked).encode())
    assert list(read_lines(str(path), "utf-8")) == list(enumerate(lines, 1))
    for fault in b"\xff", b"\0":
        path.write_bytes((end.join(lines) + end).encode() + fault)
        with pytest.raises(InputError, match="long.txt:9001: this line .* not utf-8 text"):
            list(read_lines(str(path), "utf-8"))

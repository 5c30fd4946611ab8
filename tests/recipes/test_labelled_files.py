"""Which tags are learned from a labelled file, and which files are refused."""

import pytest

import pyro_flowsyntax as fs
from pyro_flowsyntax.recipes.labelled import read_labelled


@pytest.fixture
def labelled_file(tmp_path):
    """Rows of `UPOS XPOS [suggested [head]]` become one sentence, whose first word is on line 2."""

    def write_and_read(rows, name="few.conllu"):
        lines = ["# a comment"]
        for number, row in enumerate(rows.split(", "), 1):
            upos, xpos, suggested, head = [*row.split(), "_", "_"][:4]
            misc = "_" if suggested == "_" else f"Suggested={suggested}"
            lines.append(f"{number}\t{name}{number}\t_\t{upos}\t{xpos}\t_\t{head}\t_\t_\t{misc}")
        (tmp_path / name).write_text("\n".join(lines) + "\n\n")
        return fs.read_corpus(tmp_path / name, format="conllu")

    return write_and_read


BOTH = "DET DET DET/DET"  # a suggestion that was left as it is


@pytest.mark.parametrize(
    ("rows", "model_tags", "expected"),
    [
        ("DET _, NOUN _", "", "DET NOUN"),
        ("_ D, _ N", "", "D N"),
        ("DET DT, NOUN NN", "", "DET NOUN"),
        ("DET DT, NOUN NN", "DT NN", "DT NN"),
        ("NOUN NOUN, ADP PREP, PROPN NAME", "", "NOUN ADP PROPN"),
        (", ".join(["DET _"] * 12 + ["ADV Neg"]), "", "DET " * 12 + "ADV"),
        ("DET 3, _ 7, _ VERB", "", "DET _ VERB"),
        (f"{BOTH}, NOUN VERB NOUN/NOUN", "", "DET VERB"),
        (f"{BOTH}, VERB NOUN NOUN/NOUN", "", "DET VERB"),
        (f"{BOTH}, VERB VERB NOUN/NOUN", "", "DET VERB"),
        (f"{BOTH}, _ NOUN NOUN/NOUN, NOUN _ NOUN/NOUN", "", "DET _ _"),
        ("DET 3 DET/3, VERB 7 NOUN/7", "", "DET VERB"),
        ("DET 3 DET/3, NOUN VERB NOUN/7, ADJ 5 ADV/5", "", "DET VERB ADJ"),
        ("DET D DET/3, NOUN V NOUN/7", "", "D V"),
        ("DET D DET/D, NOUN V NOUN/N", "D N V", "D V"),
        ("DET D DET/D, NOUN V NOUN/N", "DET NOUN VERB", "DET NOUN"),
        ("DET D _/D, NOUN N _/N", "", "DET NOUN"),
        ("DET DT _/3, NOUN NN _/7", "", "DET NOUN"),
    ],
)
def test_the_corrected_column_is_learned(labelled_file, rows, model_tags, expected):
    [sentence] = read_labelled(labelled_file(rows), False, model_tags.split())
    assert [tag or "_" for tag in sentence.xpos] == expected.split()


def test_each_file_may_have_its_tags_in_another_column(labelled_file):
    sentences = labelled_file("DET _, NOUN _") + labelled_file("_ ADJ, _ VERB", "more.conllu")
    assert [s.xpos for s in read_labelled(sentences, False)] == [("DET", "NOUN"), ("ADJ", "VERB")]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("DET _, DET _, NUON _", ":4: the tag NUON is not one of UD's.*did you mean NOUN"),
        ("_ DET, _ NOUN, _ Noun", ":4: the tag Noun .*did you mean NOUN"),
        ("DET _, NOUN _, ??? _", r":4: the tag \?\?\? is not one of UD's"),
        (f"{BOTH}, {BOTH}, NOUN NUON NOUN/NOUN", ":4: the tag NUON"),
        (", ".join(["NOUN _"] * 6 + ["PREP _"] * 3 + ["NUON _"]), ":11: the tag NUON"),
        (", ".join(["DET DET"] * 30 + ["DET QUANT", "NOUN CLF"]), ":32: .* has DET in UPOS"),
        ("DET DET, NOUN VERB", ":3: .* has NOUN in UPOS and VERB in XPOS"),
        (f"{BOTH}, ADJ VERB NOUN/NOUN", ":3: .* has ADJ in UPOS and VERB in XPOS"),
        ("X _ _ 0, X _ _ 3, X _ _ 2", ":3: the heads form a cycle"),
        ("X _ _ 0, X _ _ 1, X _ _ 0", ":4: .* is a second root"),
    ],
)
def test_a_mistake_is_refused_with_its_line(labelled_file, rows, message):
    with pytest.raises(fs.InputError, match=f"few.conllu{message}"):
        read_labelled(labelled_file(rows), for_parser=True)


@pytest.mark.parametrize(
    ("rows", "message", "last_tag"),
    [
        ("DET ADJ DET/3, NOUN 7 NOUN/7", ":3: the tag 7 looks like a class", None),
        ("_ NOUN, _ 12", ":3: the tag 12 looks like a class", None),
        ("_ N, _ N, _ n", ":4: the tag n occurs once, and differs from N", "n"),
        ("NOUN _ _ 0, NOUN _ _ 0", ":3: .* is a second root.*a tagger reads no heads", "NOUN"),
        (", ".join(["NOUN _"] * 4 + ["IDEO _"] * 3), ":6: the tag IDEO .* XPOS alone", "IDEO"),
    ],
)
def test_a_doubtful_label_gets_a_warning_with_its_line(labelled_file, rows, message, last_tag):
    with pytest.warns(UserWarning, match=f"few.conllu{message}"):
        [sentence] = read_labelled(labelled_file(rows), for_parser=False)
    assert sentence.xpos[-1] == last_tag

"""ELAN, FLEx and Toolbox. The texts here and in fixtures/field are made up and model-labelled."""

import gzip
import itertools
import random
import re
import shutil
from xml.sax.saxutils import escape

import pytest
from helpers import FIXTURES, validator_errors

import pyro_flowsyntax as fs
from pyro_flowsyntax.corpus.sentence import comments_of, plain_text
from pyro_flowsyntax.errors import InputError

FIELD = FIXTURES / "field"
STORY = ["the goat sleeps here", "a child carries water", "the rain stopped"]
STORY += ["this path climbs slowly"]


def spaced(corpus):
    return [" ".join(sentence) for sentence in corpus]


def notes(sentence):
    return dict(comment[2:].split(" = ", 1) for comment in comments_of(sentence))


@pytest.mark.parametrize("name", ["story.eaf", "story.flextext", "toolbox.txt"])
def test_the_vernacular_is_read_with_its_translation_however_it_was_saved(read, name):
    content = (FIELD / name).read_bytes()
    corpus = fs.read_corpus(FIELD / name)
    assert [text.removesuffix(" .") for text in spaced(corpus)] == STORY
    key = "text_en" if name == "story.flextext" else "translation"
    assert [notes(s)[key] for s in corpus] == [f"translation number {n}" for n in (1, 2, 3, 4)]
    windows = b"\xef\xbb\xbf\r\n" + content.replace(b"\n", b" \r\n")
    assert read(content) == read(windows) == read(gzip.compress(content)) == corpus
    assert read(content.decode().encode("utf-16"), encoding="utf-16") == corpus


@pytest.mark.parametrize(
    "name, kind",
    [
        ("webanno.tsv", "WebAnno"),
        ("talk.cha", "CHAT"),
        ("elan-export.txt", "ELAN"),
        ("speech.TextGrid", "TextGrid"),
    ],
)
def test_other_transcripts_are_refused_by_name(read, name, kind):
    with pytest.raises(InputError, match=kind):
        read((FIELD / name).read_bytes())


def test_a_folder_of_elan_files_is_read_without_its_recordings(tmp_path):
    shutil.copy(FIELD / "story.eaf", tmp_path)
    shutil.copy(FIELD / "story.eaf", tmp_path / "story.eaf.001")
    (tmp_path / "story.wav").write_bytes(b"RIFF\0\0")
    assert spaced(fs.read_corpus(tmp_path)) == STORY


def test_a_parse_keeps_glosses_and_translations_and_is_valid(run, tmp_path):
    output = tmp_path / "out.conllu"
    assert not run("parse", FIXTURES / "v2-parser.fsx", FIELD / "story.flextext", "-o", output)[0]
    first = fs.read_corpus(output)[0]
    assert notes(first)["text"] == "the goat sleeps here."
    assert notes(first)["text_en"] == "translation number 1"
    assert first.misc_values("Gloss") == ("gloss",) * 4 + (None,)


class Elan:
    """Writes a file of ELAN. `add` returns the new annotation, to be the parent of others."""

    def __init__(self):
        self.slots, self.tiers, self.ids, self.last = [], {}, itertools.count(1), {}

    def add(self, tier, value, times=None, parent=None, **attributes):
        name = f"a{next(self.ids)}"
        if parent:
            attributes["PARENT_REF"] = parent[0]
        if times:
            self.slots += times
            count = len(self.slots)
            kind, links = (
                "ALIGNABLE",
                f'TIME_SLOT_REF1="t{count - 2}" TIME_SLOT_REF2="t{count - 1}"',
            )
        else:
            kind, links = "REF", f'ANNOTATION_REF="{parent[1]}"'
            if (tier, parent) in self.last:
                links += f' PREVIOUS_ANNOTATION="{self.last[tier, parent]}"'
            self.last[tier, parent] = name
        self.tiers.setdefault(tier, (attributes, []))[1].append(
            f'<ANNOTATION><{kind}_ANNOTATION ANNOTATION_ID="{name}" {links}><ANNOTATION_VALUE>'
            f"{escape(value)}</ANNOTATION_VALUE></{kind}_ANNOTATION></ANNOTATION>\n"
        )
        return tier, name

    def text(self, order=list):
        text = '<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT>\n<TIME_ORDER>\n'
        for number, time in enumerate(self.slots):
            value = "" if time is None else f' TIME_VALUE="{time}"'
            text += f'<TIME_SLOT TIME_SLOT_ID="t{number}"{value}/>\n'
        text += "</TIME_ORDER>\n"
        for name, (attributes, annotations) in order(self.tiers.items()):
            rest = "".join(f' {key}="{value}"' for key, value in attributes.items())
            text += f'<TIER TIER_ID="{name}"{rest}>\n{"".join(order(annotations))}</TIER>\n'
        return text + "</ANNOTATION_DOCUMENT>\n"


# Each word has its morphemes, their glosses and their tags.
GLOSSED = [
    ("Watoto", ["wa-", "toto"], ["PL-", "child"], ["pfx", "n"]),
    ("walala.", ["wa-", "lala"], ["3PL-", "lie down"], ["pfx", "v"]),
]


def glossed_elan(text_tier, word_tier):
    """Two speakers take turns, under labels. Either tier's name may be None, for no such tier."""
    elan = Elan()
    for start, speaker in enumerate("ABA"):
        label = elan.add(f"ref@{speaker}", f"tale.{start}", (start * 9, start * 9 + 5))
        elan.add(f"ft@{speaker}", "The children sleep.", parent=label, LANG_REF="en")
        text = label
        if text_tier:
            text = elan.add(f"{text_tier}@{speaker}", "Watoto walala.", parent=label)
        for form, *columns in GLOSSED:
            word = elan.add(f"{word_tier}@{speaker}", form, parent=text) if word_tier else text
            for morpheme, gloss, tag in zip(*columns, strict=True):
                unit = elan.add(f"mb@{speaker}", morpheme, parent=word)
                elan.add(f"ge@{speaker}", gloss, parent=unit)
                elan.add(f"ps@{speaker}", tag, parent=unit)
    return elan


def check_glossed(sentence):
    assert sentence.words == ("Watoto", "walala", ".")
    assert sentence.xpos == ("n", "v", None)
    assert sentence.misc_values("MSeg") == ("wa-toto", "wa-lala", None)
    assert sentence.misc_values("MGloss") == ("PL-child", "3PL-lie down", None)
    assert notes(sentence)["text"] == "Watoto walala."
    parsed = sentence.with_tags(["NOUN", "VERB", "PUNCT"], "upos").with_heads([2, 0, 2])
    assert validator_errors([parsed]) == []


@pytest.mark.parametrize("tiers", [("tx", "word"), ("orth", "tx"), (None, "tx"), ("tx", None)])
@pytest.mark.parametrize("order", [list, lambda items: list(items)[::-1]], ids=["down", "up"])
def test_elans_usual_hierarchies_give_the_same_sentences(read, tiers, order):
    corpus = read(glossed_elan(*tiers).text(order))
    assert [notes(s)["speaker"] + notes(s)["ref"] for s in corpus] == [
        "Atale.0",
        "Btale.1",
        "Atale.2",
    ]
    for sentence in corpus:
        check_glossed(sentence)
        assert notes(sentence)["text_en"] == "The children sleep."


def test_field_names_elans_tiers_for_one_speaker_or_for_all(read):
    text = glossed_elan("tx", "word").text()
    assert spaced(read(text, field="ft")) == ["The children sleep ."] * 3
    assert spaced(read(text, field="word")) == ["Watoto walala ."] * 3
    with pytest.warns(UserWarning, match="not reading .*'tx@A'"):
        assert len(read(text, field="tx@B")) == 1
    with pytest.raises(InputError, match="no tier 'tz'.* 'tx@A' .'Watoto walala.'."):
        read(text, field="tz")


def test_independent_tiers_of_unknown_names_are_listed_and_not_guessed(read):
    elan = Elan()
    elan.add("Kiswahili", "Watoto walala", (0, 5), PARTICIPANT="A")
    elan.add("Kijerumani", "Kinder schlafen", (0, 5), PARTICIPANT="A")
    with pytest.raises(InputError, match="which tier .* 'Kiswahili' .* 'Kijerumani'"):
        read(elan.text())
    assert len(read(elan.text(), field="Kiswahili, Kijerumani")) == 2


def test_tiers_named_after_speakers_are_merged_with_translations_that_only_time_links(read):
    elan = Elan()
    elan.add("Ama", "ndiyo kweli", (10, 15), PARTICIPANT="Ama")
    elan.add("Ama", "", (20, 25))
    elan.add("Kofi", "Je, walala? Sema!", (0, 5), PARTICIPANT="Kofi")
    elan.add("Free Translation", "yes,\nreally", (11, 16))
    first, second = read(elan.text())
    assert spaced([first, second]) == ["Je , walala ? Sema !", "ndiyo kweli"]
    assert "translation" not in notes(first) and notes(second)["translation"] == "yes, really"
    assert plain_text(second) is not None  # So a model's corrections of tokens apply to it.


def test_the_transcription_may_depend_on_the_translation(read):
    elan = Elan()
    parent = elan.add("A_phrase-gls-en", "children sleep", (0, 5), PARTICIPANT="A")
    elan.add("A_phrase-txt-qaa", "watoto walala", parent=parent)
    (sentence,) = read(elan.text())
    assert (sentence.words, notes(sentence)["text_en"]) == (("watoto", "walala"), "children sleep")


def test_words_may_divide_the_time_of_a_text_that_has_no_spaces(read):
    elan = Elan()
    text = elan.add("transcription", "孩子睡了。", (0, 900))
    for word, times in ("孩子", (0, None)), ("睡了", (None, 900)):
        elan.add("gloss", f"a|{len(elan.slots)}", parent=elan.add("words", word, times, text))
    elan.slots[:] = [0, 900, 100, None, None, 900]
    (sentence,) = read(elan.text())
    assert sentence.words == ("孩子", "睡了", "。")
    assert sentence.misc_values("Gloss") == (r"a\p2", r"a\p4", None)


def test_words_that_do_not_match_the_text_are_kept_as_comments(read):
    elan = Elan()
    text = elan.add("tx", "watoto wangu walala", (0, 5))
    for word, gloss in ("mtoto", "child"), ("sinzia", "sleep"):
        elan.add("ge", gloss, parent=elan.add("word", word, parent=text))
    (sentence,) = read(elan.text())
    assert sentence.words == ("watoto", "wangu", "walala")
    assert (notes(sentence)["words"], notes(sentence)["ge"]) == ("mtoto sinzia", "child sleep")


def test_glosses_follow_their_words_past_one_that_has_none(read):
    elan = Elan()
    text = elan.add("tx", "eh Watóto <p:> wanacheza.", (0, 5))
    for word, gloss in ("watoto", "children"), ("<p:>", "<p:>"), ("wanacheza", "play"), (".", ""):
        elan.add("ge", gloss, parent=elan.add("word", word, parent=text))
    (sentence,) = read(elan.text())
    assert sentence.words == ("eh", "Watóto", "wanacheza", ".")
    assert sentence.misc_values("Gloss") == (None, "children", "play", None)


def test_morphemes_without_hyphens_neither_cut_the_words_nor_show_a_stem(read):
    elan = Elan()
    text = elan.add("tx", "watoto hapa", (0, 5))
    for morpheme, tag in ("wa", "pfx"), ("toto", "n"), ("hapa", "adv"):
        elan.add("ps", tag, parent=elan.add("mb", morpheme, parent=text))
    (sentence,) = read(elan.text())
    assert (sentence.words, sentence.xpos) == (("watoto", "hapa"), (None, "adv"))
    assert sentence.misc_values("Ps") == ("pfx-n", None)


@pytest.mark.parametrize(
    "first, second, is_child, speaker",
    [
        (("Swahili", "ni watoto"), ("English Text", "children"), True, "A"),
        (("Swahili", "ni watoto"), ("Text", "children"), False, "A"),
        (("Swahili", "watoto"), ("English", "children"), False, "B"),
        (("tx", ""), ("English", "children"), False, "A"),
    ],
)
def test_a_translation_is_never_taken_for_the_text(read, first, second, is_child, speaker):
    elan = Elan()
    top = elan.add(*first, (0, 5), PARTICIPANT="A")
    elan.add(*second, *([None, top] if is_child else [(0, 5)]), PARTICIPANT=speaker)
    with pytest.raises(InputError, match=f"which tier .*'{first[0]}'"):
        read(elan.text())


def test_a_speakers_initial_and_a_segment_to_ignore_are_understood(read):
    elan = Elan()
    elan.add("B_Transcription", "ndiyo kweli", (6, 9))
    elan.add("A_Transcription", "watoto walala", (0, 5))
    elan.add("A_Transcription", "%ignore%", (10, 15))
    assert spaced(read(elan.text())) == ["watoto walala", "ndiyo kweli"]


def test_an_annotation_that_belongs_to_no_sentence_gets_a_warning(read):
    elan = Elan()
    elan.add("tx", "watoto walala", (0, 5))
    elan.add("ft", "children sleep", (0, 5))
    elan.add("ft", "nobody spoke", (10, 15))
    with pytest.warns(UserWarning, match="not reading .* 'ft'"):
        assert notes(*read(elan.text()))["translation"] == "children sleep"


@pytest.mark.parametrize(
    "row", ["{}\t1250\t1900\t{}", "{}\tAma\t0.25\t{}", "{}@A\tAma\t{}", '"{}","A","0.5","{}"']
)
def test_each_layout_of_elans_export_is_refused(read, row):
    rows = [row.format(tier, line) + "\n" for tier in ("tx", "ft") for line in STORY]
    with pytest.raises(InputError, match="ELAN's export"):
        read("".join(rows))


def test_other_tables_may_have_times(read):
    rows = "".join(f"a.wav\tAma\t0.5\t1.5\t{line}\n" for line in STORY)
    assert spaced(read("file\tspeaker\tstart\tend\ttext\n" + rows)) == STORY


def flex(*phrases):
    return (
        '<document version="2">\n<interlinear-text>\n<paragraphs><paragraph><phrases>\n'
        + "".join(f"<phrase>{phrase}</phrase>\n" for phrase in phrases)
        + "</phrases></paragraph></paragraphs></interlinear-text></document>"
    )


def item(kind, text, language="qaa"):
    return f'<item type="{kind}" lang="{language}">{escape(text)}</item>'


def words(*contents):
    return "<words>" + "".join(f"<word>{content}</word>" for content in contents) + "</words>"


def test_flexs_morphemes_give_the_same_sentence_as_elans(read):
    contents = []
    for form, *columns in GLOSSED:
        morphs = "".join(
            f"<morph>{item('txt', text)}{item('gls', gloss.strip('-'))}{item('msa', tag)}</morph>"
            for text, gloss, tag in zip(*columns, strict=True)
        )
        contents.append(item("txt", form.strip(".")) + f"<morphemes>{morphs}</morphemes>")
    check_glossed(*read(flex(words(*contents, item("punct", ".")))))


def test_flexs_words_are_kept_whole_and_its_punctuation_is_split(read):
    forms = [item("punct", "“"), item("txt", "'ata?"), item("txt", "ta ka"), item("punct", "!”")]
    (sentence,) = read(flex(words(*forms)))
    assert sentence.words == ("“", "'ata?", "ta ka", "!", "”")
    assert notes(sentence)["text"] == "“'ata? ta ka!”"


def test_field_names_flexs_writing_system(read):
    forms = [
        item("txt", a) + item("txt", b, "qaa-fonipa") for a, b in [("cha", "tʃa"), ("ng", "ŋ")]
    ]
    text = flex(words(*forms), item("txt", "Not analysed, yet") + "<words/>")
    assert spaced(read(text)) == ["cha ng", "Not analysed , yet"]
    assert spaced(read(text, field="qaa-fonipa")) == ["tʃa ŋ"]
    with pytest.raises(InputError, match="no writing system 'en'.* 'qaa' .* 'qaa-fonipa'"):
        read(text, field="en")


@pytest.mark.parametrize(
    "bundles",
    [
        "\\tx Watoto    walala.\n\\mb wa- toto  wa-  lala\n\\ge PL- child 3PL- lie down\n"
        "\\ps pfx n     pfx  v\n",
        "\\tx Watoto\n\\mb wa- toto\n\\ge PL- child\n\\ps pfx n\n\n"
        "\\tx walala.\n\\mb wa- lala\n\\ge 3PL- lie down\n\\ps pfx v\n",
    ],
    ids=["in columns", "wrapped"],
)
def test_toolboxs_bundles_give_the_same_sentence_as_elans(read, bundles):
    record = f"\\ref tale.1\n\\ELANBegin 0.5\n{bundles}\n\\ft The children\nsleep.\n\n"
    corpus = read("\\_sh v3.0  400  Text\n\\id tale\n\n" + record * 2)
    assert len(corpus) == 2
    for sentence in corpus:
        check_glossed(sentence)
        assert notes(sentence)["translation"] == "The children sleep."


@pytest.mark.parametrize("gap", ["   ", "      "], ids=["bytes", "letters"])
def test_toolboxs_columns_may_count_bytes_or_letters(read, gap):
    (sentence,) = read(f"\\ref 1\n\\tx ŋɔɔ{gap}ka\n\\ge go out   now\n")
    assert sentence.misc_values("Gloss") == ("go out", "now")


def test_glosses_that_match_no_words_are_kept_as_a_comment(read):
    (sentence,) = read("\\ref 1\n\\tx ana kitabu\n\\ge she has a book\n")
    assert sentence.misc_values("Gloss") == (None, None)
    assert notes(sentence)["ge"] == "she has a book"


@pytest.mark.parametrize(
    "record",
    ["\\ref {0}\n\\tx {0}\n", "\\tx {0}\n\\ft words\n", "\\tx {0}\n", "\\t {0}\n\\f words\n\n"],
)
def test_toolboxs_sentences_are_parted_by_whatever_the_file_has(read, record):
    corpus = read("".join(map(record.format, STORY)))
    assert spaced(corpus) == STORY
    lines = record.count("\n")
    assert corpus[1].location.endswith(f":{lines + 1 + record.startswith(chr(92) + 'ref')}")


def test_toolboxs_columns_show_a_word_or_a_morpheme_without_a_gloss(read):
    (sentence,) = read("\\ref 1\n\\tx Juma  analala   nje\n\\ge       lies down outside\n")
    assert sentence.misc_values("Gloss") == (None, "lies down", "outside")
    (sentence,) = read("\\ref 1\n\\tx watoto\n\\mb wa- toto\n\\ge     child\n")
    assert (sentence.misc_values("MGloss"), sentence.misc_values("Gloss")) == ((None,), ("child",))


def test_toolboxs_first_marker_starts_each_record(read):
    corpus = read("".join(f"\\satz {n}\n\\ft number {n}\n\\tx {STORY[n]}\n" for n in range(3)))
    assert [notes(s)["translation"] for s in corpus] == ["number 0", "number 1", "number 2"]
    assert spaced(read("".join(f"\\tx {line}\n" for line in STORY) + "\\ft last\n")) == STORY


def test_glossed_text_gets_the_hint_about_letters(read):
    lines = "ta? ba?a", "na? ki?u", "so? me?e"
    with pytest.warns(UserWarning, match="seems to be a letter"):
        read("".join(f"\\ref 1\n\\tx {line}\n\\ge a b\n" for line in lines))


def test_a_record_without_text_lends_nothing_to_the_next(read):
    with pytest.warns(UserWarning, match="not reading the records that have no"):
        (sentence,) = read("\\ref 1\n\\ft lost\n\n\\ref 2\n\\tx ana kitabu\n\\ft found\n")
    assert (notes(sentence)["ref"], notes(sentence)["translation"]) == ("2", "found")


def test_field_names_toolboxs_marker(read):
    text = "".join(f"\\ref 1\n\\swa {line}\n\\deu anders\n" for line in STORY)
    with pytest.raises(InputError, match="which marker .* 'swa' .'the goat.* 'deu'"):
        read(text)
    assert spaced(read(text, field="swa")) == spaced(read(text, field="\\swa")) == STORY


@pytest.mark.parametrize("name", ["story.eaf", "story.flextext"])
def test_a_file_that_is_cut_short_is_refused(read, name):
    with pytest.raises(InputError, match="not well-formed XML: .* line"):
        read((FIELD / name).read_bytes()[:-200])


@pytest.mark.filterwarnings("ignore:.*not reading")
@pytest.mark.parametrize("name", ["glossed.eaf", "story.flextext", "toolbox.txt"])
def test_a_damaged_file_is_read_or_refused_in_our_words(read, name):
    rng = random.Random(0)
    text = glossed_elan("tx", "word").text() if "eaf" in name else (FIELD / name).read_text()
    pieces = re.split(r'("[^"]*"|(?<=>)[^<]+|\\\w+| )', text)
    for _ in range(150):
        damaged = list(pieces)
        for _ in range(4):
            index = rng.randrange(1, len(pieces), 2)
            alike = [
                piece for piece in pieces[1::2] if (piece[0] == '"') == (pieces[index][0] == '"')
            ]
            damaged[index] = rng.choice(alike)
        try:
            corpus = read("".join(damaged), name)
        except InputError:
            continue
        assert read("".join(s.to_conllu() for s in corpus), "out.conllu") == corpus

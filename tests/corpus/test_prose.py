import itertools
import random
import unicodedata

import pytest

from pyro_flowsyntax.corpus import read_corpus
from pyro_flowsyntax.corpus.formats.prose import read_prose, read_utterance
from pyro_flowsyntax.corpus.tokenisation.settings import Tokenisation
from pyro_flowsyntax.errors import InputError


def conllu(corpus):
    return "".join(sentence.to_conllu() for sentence in corpus)


def spaced(corpus):
    return [" ".join(sentence) for sentence in corpus]


@pytest.mark.parametrize(
    "text, sentences",
    [
        (
            "Mr. Ito didn't pay $3.5 to the U.S. firm, AT&T. It’s (so) odd.",
            ["Mr. Ito did n't pay $ 3.5 to the U.S. firm , AT&T .", "It ’s ( so ) odd ."],
        ),
        (
            '"Why?" she asked. "Go home. Sleep." He left.',
            ['" Why ? " she asked .', '" Go home .', 'Sleep . "', "He left ."],
        ),
        (
            "Write to a@example.org, or see https://example.org/a?b=1.",
            ["Write to a@example.org , or see https://example.org/a?b=1 ."],
        ),
        ("उल्लू उड़ा। चूहा, क्\u200dया छिपा?", ["उल्लू उड़ा ।", "चूहा , क्\u200dया छिपा ?"]),
        ("هل طار؟ نعم، طار.", ["هل طار ؟", "نعم ، طار ."]),
        ("猫来了。狗来了。", ["猫 来 了 。", "狗 来 了 。"]),
        ("Owls\nThey hunt at night, mostly.\n", ["Owls", "They hunt at night , mostly ."]),
        (
            "The owl, being hungry, flew to\nNorway and then on to the far\nnorth. It stayed.\n",
            [
                "The owl , being hungry , flew to Norway and then on to the far north .",
                "It stayed .",
            ],
        ),
        ("(Owls (all of them) hunt.)", ["( Owls ( all of them ) hunt . )"]),
    ],
)
def test_prose_is_split_into_sentences_and_words(read, text, sentences):
    assert spaced(read(text)) == sentences


def tokenise(text, language=None, rules=3):
    lines = text.split("\n")
    settings = Tokenisation(language, rules)
    return list(read_prose(enumerate(lines, 1), lines, "text", itertools.count(1), settings))


# Each example is its own answer: | is a word boundary with no space, and ¶ ends a sentence.
@pytest.mark.parametrize(
    "language, marked",
    [
        (None, "彼|は|駅|で|切符|を|買っ|た|。¶図書館|で|iPhone|を|使う|。"),
        (None, "「|😀|猫|だ|。|」|と|言っ|た|。¶https://example.org/a|。¶a@example.org|へ"),
        (None, "他|说|：|“|我们|学习|Python3.11|。|”¶“|好|！|”¶３．５|倍|?¶是"),
        (None, "ฉัน|ใช้|iPhone|เมื่อ 5 ม.ค. 2560"),
        (None, "ຂ້ອຍ|ໄປ|ຫ້ອງສະໝຸດ"),
        (None, "ខ្ញុំ|ទៅ|បណ្ណាល័យ|។ ¶គាត់|មក|។"),
        (None, "ကျွန်တော်|၊ စာကြည့်တိုက်|သွား|တယ်|။ ¶ကျွန်တော်"),
        (None, "Ո՞վ է այնտեղ|։ ¶Ես եմ|: ¶Ինչո՞ւ|, ա՛յ մարդ|։"),
        (None, "Τι θέλεις|; ¶Τίποτα|."),
        (None, "— Кто|? — спросил он|. ¶А. Белов жил в г. Туле|."),
        (None, "If x < 3|, stop|. ¶Otherwise go on|. ¶If y >= 4|, wait|. ¶If z > 5|, run|."),
        (None, 'A 5|" nail (|or so|. ¶It held -- just|. ¶`|Yes|. ¶No -- never|.'),
        (None, "J. K. Ito ran|. ¶20 came|.|[|1|] ¶Wait|... what|? ¶1. Go|."),
        (None, 'He said " no ! " . ¶We left .'),
        ("de", "Er kam aus Berlin|. ¶August blieb|."),
        (None, "i went home|. ¶then i slept|."),
        (None, "Stigao je 16. lipnja|. ¶Platio je 5 tis. kuna|."),
        (None, "L'|homme qu’|elle aime n'|y va pas jusqu'|à l'|Élysée aujourd'hui|."),
        (None, "O'Brien|, D'Arcy and ma'am ca|n't at six o'clock|."),
        ("fr", "« Quoi ? » dit quelqu'un|. ¶M. Roy parle de L'|Oréal et d'|1 lemme|."),
        ("it", "Un po' di gonna|, senz'|altro dell'|800|. ¶C'|è '|casa|'|."),
        ("ca", "L'|home d'|aquí se|'n va al col·legi|."),
        ("cy", "Mae|'r dylluan yn hedfan i|'w nyth|."),
        ("nl", "De auto's staan in 't bos|."),
        ("de", "Am 2. Spieltag kam z.B. Dr. Roth|. ¶„|Geh|!|“ ¶Er ging|."),
    ],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_any_script_is_split(language, marked, form):
    marked = unicodedata.normalize(form, marked)
    expected = [sentence.replace("|", " ").split() for sentence in marked.split("¶")]
    assert list(map(list, tokenise(marked.replace("|", "").replace("¶", ""), language))) == expected


def test_a_wrapped_line_or_a_hidden_space_makes_no_word_of_its_own():
    assert spaced(tokenise("彼は駅で切\n符を見て図\n書館へ行く。")) == [
        "彼 は 駅 で 切符 を 見 て 図書館 へ 行く 。"
    ]
    assert spaced(tokenise("ខ្ញុំ\u200bទៅ\u200b")) == ["ខ្ញុំ ទៅ"]


def test_an_utterance_is_one_sentence():
    ids = itertools.count(1)
    assert read_utterance(" \n", "a.eaf:3", ids, Tokenisation()) is None
    sentence = read_utterance(" Who? The\ncafe\u0301,  then!", "a.eaf:7", ids, Tokenisation())
    assert list(sentence) == ["Who", "?", "The", "cafe\u0301", ",", "then", "!"]
    assert sentence.location == "a.eaf:7"
    assert sentence.to_conllu().startswith("# sent_id = 1\n# text = Who? The cafe\u0301, then!\n")


def test_a_thai_paragraph_is_split_at_spaces_between_long_clauses():
    clause = "ฉันไปโรงเรียนทุกวัน" * 4
    assert len(tokenise(f"{clause} {clause} ทุกวัน")) == 2


def test_the_first_rules_give_the_words_that_their_models_learned():
    assert spaced(tokenise("図書館でコーヒー。l'homme Ո՞վ ฉันไป", rules=1)) == [
        "図 書 館 で コーヒー 。",
        "l'homme Ո ՞ վ ฉันไป",
    ]


def test_a_language_is_a_code():
    assert {Tokenisation(code) for code in ("fr", "FR", "fra", "fr-CA", "fr_FR")} == {
        Tokenisation("fr")
    }
    assert Tokenisation("und") == Tokenisation()
    for wrong in "French", "", "f", "fr/", 5:
        with pytest.raises(InputError, match="`language` must be an ISO 639 code"):
            Tokenisation(wrong)
    with pytest.raises(InputError, match="upgrade"):
        Tokenisation(rules=4)


def test_long_runs_are_split_up_to_the_limits():
    for letter in "aア":
        assert "".join(tokenise(letter * 50_000)[0]) == letter * 50_000
    with pytest.raises(InputError, match="text:1: a sentence runs on for over 500,000"):
        tokenise("a" * 500_001)
    with pytest.raises(InputError, match="text:2: a letter has over 1,000 combining marks"):
        tokenise("Fine.\na" + "\u0301\u0323" * 501)


@pytest.mark.parametrize(
    "language, rules", [(None, 1), (None, 2), (None, 3), ("en", 3), ("it", 3), ("ca", 3), ("cy", 3)]
)
def test_no_script_loses_a_character(language, rules):
    pieces = [
        *"猫っア𠮷ーก\u0e31ๆ។က၊Ո՞։:;α'’‘\"<>=-.,。」?1lsaA\u0301\n",
        " ",
        " ",
        ". ",
        "www.",
        "[1]",
    ]
    text = "".join(random.Random(0).choices(pieces, k=10_000))
    corpus = tokenise(text, language, rules)
    assert "".join(word for s in corpus for word in s) == "".join(text.split())
    assert conllu(corpus)


def test_prose_keeps_its_text_and_spacing(read):
    first, second = read("Hi,  owl.\n\nBye.")
    lines = first.with_tags("abcd").to_conllu().splitlines()
    assert lines[:2] == ["# sent_id = 1", "# text = Hi, owl."]
    assert [row.split("\t")[9] for row in lines[2:6]] == ["SpaceAfter=No", "_"] * 2
    assert second.to_conllu().startswith("# sent_id = 2\n")
    assert second.location.endswith(":3")


@pytest.mark.filterwarnings("ignore:some words were split")
def test_prose_loses_no_character(read):
    rng = random.Random(0)
    pieces = [
        *"aZ9.,!?\"'`“”‘’«»()।。-…$%&\u0301\u200d\u00a0\x1f",
        "  ",
        " ",
        ". ",
        "n't",
        "e\u0301",
        "\n",
    ]
    text = "".join(rng.choices(pieces, k=20_000))
    corpus = read(text, format="prose")
    assert "".join(word for s in corpus for word in s) == "".join(text.split())
    assert [s.words for s in read(conllu(corpus), "out.conllu")] == [s.words for s in corpus]


def test_the_demo_text_is_prose():
    from gensim.test.utils import datapath

    corpus = read_corpus(datapath("lee_background.cor"))
    assert 2600 < len(corpus) < 2800
    assert max(map(len, corpus)) < 100

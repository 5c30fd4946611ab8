"""Marks that are letters. The sentences are made up, and no speaker has checked them."""

import json
import random
import unicodedata
import warnings

import pytest
from helpers import FIXTURES

import pyro_flowsyntax as fs
from pyro_flowsyntax.corpus.punctuation import is_punctuation
from pyro_flowsyntax.corpus.token_examples import Survey, learn_corrections
from pyro_flowsyntax.corpus.tokenisation import settings
from pyro_flowsyntax.corpus.tokenisation.settings import Tokenisation
from pyro_flowsyntax.errors import InputError
from pyro_flowsyntax.vectors.folding import find_row

SPELLINGS = FIXTURES / "spellings"
EXPECTED = json.loads((SPELLINGS / "expected.json").read_text("utf-8"))
GLOTTAL_STOPS = "Ba?a ?amu ta? lo?i. Ne ki?u ma? ne."


def spaced(corpus):
    return [" ".join(sentence) for sentence in corpus]


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.filterwarnings("error")
def test_each_orthography_keeps_its_words(name):
    corpus = fs.read_corpus(SPELLINGS / name, **EXPECTED[name]["options"])
    assert list(map(list, corpus)) == EXPECTED[name]["sentences"]
    for sentence in corpus:
        marks = [word for word in sentence if is_punctuation(word)]
        assert marks == [word for word in sentence if word in (",", ".", "፡፡", "།")]


# Each example is its own answer: ¦ is a word boundary with no space, and ¶ ends a sentence.
@pytest.mark.parametrize(
    "language, letters, marked",
    [
        # Apostrophes, beside real quotation marks
        ("ha", "", "Ya ce '¦sannu¦' ga 'yan gari¦. ¶'Yan mata¦: ‘¦Yau ’yan sun zo¦.¦’ ¶Ne¦!"),
        ("uzn", "", "U ‘¦bog‘¦’ dedi¦. ¶Bu bog' katta¦, tog` baland¦. ¶«¦Bog‘¦» go‘zal¦!"),
        ("haw", "", "‘O ia ka ‘ōlelo Hawai‘i¦. ¶`O wai¦? ¶“¦‘Ae¦,¦” wahi āna¦."),
        ("nv", "", "'Ashkii łį́į́' yiyiiłtsą́¦. ¶Shí 'éí¦. ¶Tó łį́į́'¦."),
        (None, "", "T'anta k'ancha s'a ja' bʼa ʻa ta7 7a¦."),
        (None, "", "The dogs¦' bowl is¦n't '¦very big¦'¦, the U.S.¦'s vet says¦."),
        (None, "", "'¦Go home¦. ¶Sleep¦,¦' he said¦. ¶Sie sagt ‚¦nein¦‘ und ``¦ja¦''¦."),
        (None, "'", "'Ata' t'a is's ‘¦ba'¦’¦."),
        # English's tokeniser is for English
        ("en", "", "I can¦not¦, and I¦'m not gon¦na¦."),
        ("en", "!", "The !Kung do¦n't¦!"),
        (None, "", "La gonna è rossa¦."),
        # Length marks and glottal stops
        (None, "", "Kó:¦, wá:'a ka:-ni ka· a·b SHÉ:KON¦. ¶Note¦:¦This¦: no¦."),
        (None, "", "Ka:ʔa ka:ʼa 例¦:¦abc"),
        (None, "", "Ba?a ?amu¦. ¶?Ina ne¦? ¶Why¦?¶Because no¦."),
        (None, "?:", "Ba? Ali ta:¦. ¶Kó: ba?¦? ¶Ta ?"),
        # Clicks
        ("naq", "", '!Gû re¦! ¶ǂKhoe #nû =gao |gui ha!Gû xa¦. ¶//Îb ge "¦!nâ¦!¦" ti¦.'),
        (None, "", "!Xóõ n!ai g//ana ≠kx'ao |'an n#a ||Gana /gui /¦kat¦/¦!"),
        # Morphemes and tones
        (None, "", "ni=ka-ta =ni -ta ka- ta= b<um>ili su~sulat ka'-ta ∅-ka ma²³ - a -- ba¦."),
        # Editors' brackets, beside real ones
        (None, "", "[¦Imp(erator)¦] [co(n)]s(ul) ⟨e⟩t a{a}b ⟦Ge⟧tae d[[e]]o ⸢a⸣b λό[γ]ος¦."),
        (None, "", "Ur[bem con]didit ur[...]em a[3]b Ant(onius?) ve[---]¦. ¶[R]ex con]didit¦."),
        (None, "", "Rex¦[¦1¦] (¦sic¦) [¦urbem¦] est¦(¦in urbe¦) 서울¦(¦Seoul¦)¦은"),
        # Hebrew
        (None, "", 'ג\'ון אמר "¦שלום¦" לצה"ל¦. ¶ה¦"¦בית הגדול¦" של ח"כים וכו\' \'¦יפה¦\'¦.'),
        ("he", "", 'ד״ר ג׳ון וכו׳ כתב "¦דו"ח¦"¦.'),
        # Ethiopic and Tibetan
        (None, "", "ልጁ ጠጣ¦።¶ዳቦ¦፣ ሻይ¦፡፡¶ልጁ መጣ¦::¶ማን ነው¦፧ ¶በ3፡30 ነው¦፡- ልጁ"),
        ("dz", "", "ང་¦འཐུང་¦། །¶ཁོ་¦འདུག ¶ཁོ་¦ཡོང༌¦། ¶ང་¦འདུག །¶༢༠༡༠་¦ལོ¦༎ ¶ང"),
    ],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_letters_stay_and_punctuation_is_split_off(read, language, letters, marked, form):
    marked = unicodedata.normalize(form, marked)
    text = marked.replace("¦", "").replace("¶", "")
    corpus = read(text, format="prose", language=language, letters=letters)
    assert list(map(list, corpus)) == [s.replace("¦", " ").split() for s in marked.split("¶")]


def test_a_word_divider_is_a_space(read):
    [sentence] = read("ልጁ፡ውሃ ፡ ዳቦ:ጠጣ፡፡", format="prose")
    assert "# text = ልጁ ውሃ ዳቦ ጠጣ፡፡\n" in sentence.to_conllu()


def test_a_word_is_not_looked_up_without_its_marks():
    rows = {"yan": 0, "'": 1, "!": 2, "garob": 3, "'yan": 4}
    assert [find_row(word, rows) for word in ("'Yan", "’yan", "!garob")] == [4, 4, -1]


@pytest.mark.parametrize("language, letters", [(None, ""), ("naq", "^]\\-&~|[.?'"), ("en", ":")])
def test_no_character_is_lost(read, language, letters):
    pieces = [*"abkS7'’‘`‚\"?!·/|#=-[]()<>.,ང་།גד猫한\u0301\u200d", " ", " ", ". ", "n't"]
    text = "".join(random.Random(0).choices(pieces, k=5000))
    corpus = read(text, format="prose", cutting=Tokenisation(language, letters=letters))
    assert "".join(word for sentence in corpus for word in sentence) == "".join(text.split())


def test_saved_models_tokenise_as_the_release_that_saved_them_did(read):
    released = json.loads((SPELLINGS / "released.json").read_text("utf-8"))  # Never regenerate it.
    for result in released["results"]:
        cutting = Tokenisation.from_json(result["cutting"])
        corpus = read(released["text"], format="prose", cutting=cutting)
        assert spaced(corpus) == result["sentences"]


def test_a_model_keeps_the_alphabet_that_it_was_trained_with(monkeypatch):
    hausa, french = Tokenisation("ha", letters=":"), Tokenisation("fr")
    assert hausa.overruled("fr", None) == Tokenisation("fr", letters=":")
    monkeypatch.setattr(settings, "marks_in_alphabet", lambda language: "!")
    for cutting in hausa, french:
        assert Tokenisation.from_json(json.loads(json.dumps(cutting.to_json()))) == cutting
    assert hausa.overruled("hau", None).alphabet == "'"


def test_librarians_codes_name_their_languages(read):
    codes = {"fre": "fr", "ger": "de", "wel": "cy", "chi": "zh", "tib": "bo", "may": "ms"}
    assert {code: Tokenisation(code).language for code in codes} == codes
    for cutting in None, Tokenisation(rules=2):
        corpus = read("Mae'r ci.", format="prose", language="wel", cutting=cutting)
        assert spaced(corpus) == ["Mae 'r ci ."]


def test_letters_are_marks():
    assert Tokenisation(letters=": ' 7 ʔ:") == Tokenisation(letters="':")
    for wrong in "colon", 7, ["'"]:
        with pytest.raises(InputError, match="`letters` takes only the marks"):
            Tokenisation(letters=wrong)


def test_labels_that_agree_with_the_letters_teach_no_correction(read):
    rows = [f"{n}\t{word}" + "\t_" * 8 for n, word in enumerate(["Kó:", "ne", "ta", "."], 1)]
    survey = Survey(read("\n".join(["# text = Kó: ne ta.", *rows, ""]), format="conllu"))
    assert not learn_corrections(survey, Tokenisation(letters=":"))
    assert learn_corrections(survey, Tokenisation()).listed() == {"spellings": ["kó:"]}


@pytest.mark.parametrize(
    "text, options, advice",
    [
        (GLOTTAL_STOPS, {}, "such as ta? (if it is one, give letters='?')"),
        (GLOTTAL_STOPS, {"letters": ":"}, "give letters=':?'"),
        ("Shé:kon niá:wen kó:wa ka: ne tó:ka.", {}, "give letters=':'"),
        ("'Yan mata da 'ya'ya da 'yan gari da 'yar.", {}, 'give letters="\'"'),
    ],
)
def test_a_hint_names_the_marks_that_seem_to_be_letters(read, text, options, advice):
    with pytest.warns(UserWarning) as hints:
        read(text, format="prose", **options)
    [hint] = hints
    assert advice in str(hint.message)


@pytest.mark.parametrize(
    "text, options",
    [
        (GLOTTAL_STOPS, {"letters": "?"}),
        (GLOTTAL_STOPS, {"cutting": Tokenisation()}),
        (GLOTTAL_STOPS, {"format": "text"}),
        ("Ya ce 'sannu' ga 'yan mata da 'ya'ya da 'yar.", {"language": "ha"}),
        ("'We'll go,' they've said: 'you're right.' Isn't it? Yes! The dogs' bowl.", {}),
        ("Qu'il dise : 'aujourd'hui', lorsqu'elle va jusqu'à l'eau, puisqu'on y va !", {}),
    ],
)
def test_ordinary_text_gets_no_hint(read, text, options):
    with warnings.catch_warnings(record=True) as hints:
        warnings.simplefilter("always")
        read(text, **{"format": "prose", **options})
    assert not hints


def test_the_commands_hint_and_a_model_keeps_its_letters(run, tmp_path, toy):
    text, model = tmp_path / "text.txt", tmp_path / "tagger.fsx"
    lines = [GLOTTAL_STOPS, *(" ".join(sentence[:-1]) + "." for sentence in toy[:60])]
    text.write_text("\n\n".join(lines), "utf-8")
    train = "train", "tagger", text, "--format", "prose", "-o", model
    assert 'give --letters "?"' in run(*train, "--dry-run")[2]

    small = "--emission", "discrete", "--states", "3", "--epochs", "0"
    status, _, messages = run(*train, *small, "--letters", "?")
    assert status == 0 and "hint:" not in messages
    assert fs.load(model).info()["letters"] == "?"
    text.write_text(GLOTTAL_STOPS, "utf-8")
    for command in "tag", "suggest":
        assert "\tta?\t" in run(command, model, text, "--format", "prose")[1]
    assert "\tta\t" in run("tag", model, text, "--format", "prose", "--letters", "")[1]

"""What corrected sentences teach the tokeniser. The examples are invented."""

import json
import unicodedata

import pytest

import pyro_flowsyntax as fs
from pyro_flowsyntax.corpus.spool import spooled
from pyro_flowsyntax.corpus.surface import retokenised, written_tokens
from pyro_flowsyntax.corpus.token_examples import Survey, learn_corrections
from pyro_flowsyntax.corpus.tokenisation.settings import Tokenisation

# Each pair is a text and the user's tokens. "zum=zu+dem" is a multiword token, and _ is a space.
ARTICLE = [("Il-kelb jiekol.", "Il- kelb jiekol .")]
ARTICLES = [*ARTICLE, ("Rajt ix-xemx u l-qamar.", "Rajt ix- xemx u l- qamar .")]
CONTRACTION = [("Er geht zum Hof.", "Er geht zum=zu+dem Hof .")]
CLITIC = [("Ini bukunya dan tasnya.", "Ini bukunya=buku+nya dan tasnya=tas+nya .")]


def table(tokens, text=None):
    """Return CoNLL-U as a hurried user leaves it, with no SpaceAfter."""
    lines = [f"# text = {text}"] if text else []
    number = 1
    for token in tokens.split():
        form, _, words = token.replace("_", " ").partition("=")
        if words:
            lines.append(f"{number}-{number + words.count('+')}\t{form}" + "\t_" * 8)
        for word in (words or form).split("+"):
            lines.append(f"{number}\t{word}\t_\tX" + "\t_" * 6)
            number += 1
    return "\n".join(lines) + "\n\n"


def shown(sentences):
    tokens = [token for sentence in sentences for token in written_tokens(sentence)]
    forms = [f"{form}={'+'.join(words)}" if words else form for form, words, _ in tokens]
    return " ".join(form.replace(" ", "_") for form in forms)


@pytest.fixture
def learn(read):
    def learn(pairs, more_text="", in_the_text=True, with_comment=False, format="prose"):
        labelled = "".join(table(tokens, text if with_comment else None) for text, tokens in pairs)
        survey = Survey(read(labelled, format="conllu"))
        texts = [text for text, _ in pairs if in_the_text]
        for sentence in read("\n\n".join([*texts, more_text or "Xejn."]), format=format):
            survey.add(sentence)
        return Tokenisation(corrections=learn_corrections(survey, Tokenisation()))

    return learn


@pytest.fixture
def cut(read):
    return lambda text, cutting, format="prose": shown(read(text, format=format, cutting=cutting))


@pytest.mark.parametrize(
    ("pairs", "text", "expected"),
    [
        (ARTICLE, "IL-MARA u il-baħar, id-dar.", "IL- MARA u il- baħar , id-dar ."),
        (ARTICLES, "Id-dar 3-4 www.a-b.mt", "Id- dar 3-4 www.a-b.mt"),
        (CONTRACTION, "Zum Tor, ZUM Zumba.", "Zum=Zu+dem Tor , ZUM=ZU+DEM Zumba ."),
        (CLITIC, "Rumahnya hanya satu.", "Rumahnya=Rumah+nya hanya satu ."),
        (
            CLITIC * 2 + [("Ia punya.", "Ia punya .")],
            "Ia punya tasnya.",
            "Ia punya tasnya=tas+nya .",
        ),
        ([("Học sinh đi.", "Học_sinh đi .")], "Hai học sinh học.", "Hai học_sinh học ."),
        ([("Ara p.e. dan, eċċ. u le.", "Ara p.e. dan , eċċ. u le .")], "U eċċ. u.", "U eċċ. u ."),
    ],
)
def test_corrections_reach_as_far_as_their_evidence(learn, cut, pairs, text, expected):
    cutting = learn(pairs, more_text="Ada rumah, buku, tas.")
    assert cut(text, cutting) == expected
    assert Tokenisation.from_json(json.loads(json.dumps(cutting.to_json()))) == cutting


@pytest.mark.parametrize("in_the_text", [True, False])
def test_unchanged_tokens_teach_nothing(learn, in_the_text):
    pairs = [("A well-known owl didn't pay $3.5.", "A well-known owl did n't pay $ 3.5 .")]
    pairs += [("L'homme qu'il aime n'a rien.", "L' homme qu' il aime n' a rien .")]
    assert learn(pairs, in_the_text=in_the_text) == Tokenisation()


def test_a_slip_is_outvoted_or_stays_with_its_word(learn, cut):
    slips = [
        ("Il-kelb u il-ħut jorqdu.", "Il-kelb u il- ħut jorq du ."),
        ("Il-kelb u il-but jiekol.", "Il- kelb u il- but jiekol."),
        ("Dan il-bieb jiekol.", "Dan il- bieb ji ekol ."),
    ]
    cutting = learn(ARTICLE * 3 + slips, more_text="Il-mara u jinż jinżdu.")
    assert cut("Il-kelb u il-mara jinżdu jiekol.", cutting) == "Il- kelb u il- mara jinżdu jiekol ."


def test_a_sentence_from_elsewhere_teaches_by_its_comment_or_by_the_texts_words(learn, cut):
    by_comment = learn(ARTICLE, in_the_text=False, with_comment=True)
    by_words = learn(ARTICLE, more_text="Rajt il-kelb.", in_the_text=False)
    assert cut("Il-mara.", by_comment) == cut("Il-mara.", by_words) == "Il- mara ."
    assert not learn(ARTICLE, in_the_text=False).corrections  # Nothing shows that it had no space.


def test_a_missing_range_is_inferred_but_a_mended_typing_error_is_no_rule(learn, cut):
    pairs = [("Er gheet heute zum Hof.", "Er geht heute zu dem Hof .")]
    assert cut("Sie gheet zum Tor.", learn(pairs, with_comment=True)) == (
        "Sie gheet zum=zu+dem Tor ."
    )


def test_the_text_keeps_its_own_characters(learn, cut):
    cutting = learn([("Iż-żiemel f'dar.", "Iż- żiemel f' dar .")])
    decomposed = unicodedata.normalize("NFD", "IŻ-żarbun f’post.")
    assert cut(decomposed, cutting) == unicodedata.normalize("NFD", "IŻ- żarbun f’ post .")


def test_tokenised_input_is_left_alone_unless_the_user_corrected_such_lines(learn, cut, read):
    from_prose = learn(ARTICLE)
    from_lines = learn([("il-kelb jiekol", "il- kelb jiekol")], format="text")
    assert cut("il-mara", from_prose, "text") == "il-mara"
    assert cut("il-mara", from_lines, "text") == "il- mara"
    assert cut(table("il-mara ."), from_lines, "conllu") == "il-mara ."
    tagged = read("Il-mara.", format="prose")[0].with_tags(["N", "P"])
    assert retokenised(tagged, from_prose) is tagged


def test_new_corrections_replace_old_ones_and_keep_the_spaces(learn, read):
    [plain] = read("Il-mara geht (zum).", format="prose")
    first = retokenised(plain, learn(ARTICLE))
    assert first.misc_values("SpaceAfter") == ("No", None, None, "No", "No", "No", None)
    second = retokenised(first, learn(CONTRACTION))
    assert shown([second]) == "Il-mara geht ( zum=zu+dem ) ."
    assert "4-5\tzum" + "\t_" * 7 + "\tSpaceAfter=No\n" in second.to_conllu()
    assert retokenised(second, Tokenisation()) == plain


def test_a_spool_reads_its_stream_at_once():
    stream = (fs.Sentence([str(number)]) for number in range(4500))
    again = spooled(stream)
    assert next(stream, None) is None
    assert [sentence[0] for sentence in again] == list(map(str, range(4500)))

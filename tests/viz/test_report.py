import re
import sys
from dataclasses import replace
from html.parser import HTMLParser

import matplotlib
import pytest
import torch
from helpers import parser_of, shaken, tagger_of, tagger_with_classes
from matplotlib.figure import Figure

import pyro_flowsyntax as fs
from pyro_flowsyntax import InputError, Sentence
from pyro_flowsyntax.analysers.label_record import LabelRecord, fingerprints_of
from pyro_flowsyntax.analysers.parser_featuriser import GoldTagFeaturiser
from pyro_flowsyntax.cli.other import report
from pyro_flowsyntax.vectors.lexicon import Lexicon
from pyro_flowsyntax.vectors.vocabulary import Vocabulary
from pyro_flowsyntax.viz.report import write_report

AWKWARD = ["<script>", "$x$", "_a", "&amp;", "किताब", "日本語", "</svg>"]
GOLD = [
    Sentence(AWKWARD).with_tags(["NOUN"] * 7, "upos").with_heads(range(7)),
    *fs.samples.synthetic(20),
]
WORDS = sorted({word for sentence in GOLD for word in sentence})
NAMES = {"model_name": "<u>.fsx", "corpus_names": ["<s>.txt"]}


class Page(HTMLParser):
    """The text of each section, by its heading, and all the elements and addresses."""

    def __init__(self, analyser, sentences, folder, split=False):
        super().__init__()
        self.sections, self.elements, self.addresses = {"": []}, [], []
        write_report(analyser, sentences, folder / "report.html", split, **NAMES)
        self.source = (folder / "report.html").read_text("utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.elements.append(tag)
        self.addresses += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, text):
        if text.strip() and self.elements[-1] == "h2":
            self.sections[text] = []
        elif text.strip():
            next(reversed(self.sections.values())).append(text)

    def after(self, section, label, count=1):
        start = self.sections[section].index(label) + 1
        return self.sections[section][start : start + count]


@pytest.fixture
def tagger():
    emission = fs.FlowEmission(fs.GaussianEmission(3, 4), fs.nice(4, 2))
    model = shaken(fs.TagModel(fs.MarkovPrior(3), emission))
    lexicon = Lexicon.build(WORDS, torch.randn(len(WORDS), 4).numpy())
    return tagger_of(model, lexicon, ["NOUN", "<i>", "NOUN"], history={"svi": [-2.0, -1.0]})


@pytest.fixture
def discrete():
    model = fs.TagModel(fs.MarkovPrior(3), fs.CategoricalEmission(3, len(WORDS)))
    return tagger_of(model, Vocabulary(WORDS), ["0", "1", "2"])


@pytest.fixture
def without_plots(monkeypatch):
    """Drawing takes nearly all of a small report's time."""
    monkeypatch.setattr("pyro_flowsyntax.viz.report.figures._plot_section", lambda *_, **__: "")


def test_a_taggers_report_is_self_contained_and_shows_words_as_typed(tagger, tmp_path):
    settings = matplotlib.rcParams.copy()
    page = Page(tagger, GOLD, tmp_path)
    assert dict.items(matplotlib.rcParams) == dict.items(settings)
    assert page.elements.count("svg") == 5  # the plots, and none of the corpus's own trees
    assert not {"script", "link", "i", "u", "s"} & set(page.elements)
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    assert not re.search(r"url\((?!#)|@import", page.source)
    for section in "Examples", "Doubts about one sentence":
        assert set(AWKWARD) <= set(page.sections[section])
    tagged = tagger.tag(GOLD)
    score = fs.evaluate_tags(GOLD, tagged)["v_measure"]
    assert page.after("Tag scores", "V-measure") == [f"{score:.1f}"]
    assert page.after("Classes", "NOUN")[0].startswith(
        f"{sum(tagged.tags, []).count('NOUN')} words"
    )
    assert "Tree scores" not in page.sections


def test_a_parsers_report_scores_the_sentences_that_have_trees(tagger, tmp_path):
    model = shaken(fs.TreeModel(fs.DMVPrior(3), fs.GaussianEmission(3, 4)))
    parser = parser_of(model, tagger)
    page = Page(parser, [*GOLD, Sentence(["owl", "."])], tmp_path)
    results = fs.evaluate_trees(GOLD, parser.parse(GOLD))
    scores = results["all"], results["up_to_10"]
    for label, key in ("directed", "directed"), ("baseline: next word", "next_word"):
        assert page.after("Tree scores", label, 2) == [f"{group[key]:.1f}" for group in scores]
    assert {"Tag scores", "Attachments", "Map of the words"} <= set(page.sections)


def test_an_extended_dmv_has_a_plot_for_each_table(tagger, tmp_path):
    model = fs.TreeModel(fs.DMVPrior(3, True), fs.GaussianEmission(3, 4))
    texts = Page(parser_of(model, tagger), GOLD[:2], tmp_path).sections["Attachments"]
    assert len({text for text in texts if text.endswith(" the head")}) == 4


@pytest.mark.usefixtures("without_plots")
def test_the_page_opens_with_its_model_and_corpus_in_plain_words(discrete, tmp_path):
    opening = "".join(Page(discrete, GOLD, tmp_path).sections[""][1:])
    assert "The tagger <u>.fsx sorts words into 3 classes." in opening
    assert f"<s>.txt, which has 21 sentences of {sum(map(len, GOLD))} words" in opening
    assert "Emission" not in opening


@pytest.mark.usefixtures("without_plots")
def test_sentences_that_the_model_learned_are_scored_apart(tmp_path):
    tagger = tagger_with_classes([["owls", "mice"], ["hunt"]]).with_names({0: "N", 1: "V"})
    learned = Sentence(["owls", "hunt"]).with_tags("NV")
    held_out = Sentence(["mice", "hunt", "owls", "hunt"]).with_tags("NVNN")
    assert "trained on the labels" not in Page(tagger, [learned, held_out], tmp_path).source

    record = LabelRecord(fingerprints_of([learned], with_trees=False))
    replace(tagger, label_record=record).save(tmp_path / "model.fsx")
    tagger = fs.load(tmp_path / "model.fsx")
    page = Page(tagger, [learned, held_out], tmp_path)
    assert page.after("Tag scores", "1 held-out sentence") == ["1 trained-on sentence"]
    assert page.after("Tag scores", "accuracy", 2) == ["75.0", "100.0"]
    assert "trained on the labels of 1 of these sentences" in page.source
    assert (
        "trained on the labels of all these sentences" in Page(tagger, [learned], tmp_path).source
    )


@pytest.mark.usefixtures("without_plots")
def test_subtypes_and_crossing_arcs_are_scored_and_every_score_is_explained(
    toy_parser, tmp_path, monkeypatch
):
    words = Sentence(["a", "b", "c", "d", "e"]).with_tags(["X"] * 5, "upos").with_tags("00000")
    gold = words.with_heads([3, 4, 0, 3, 3], ["subj", "mod", "root", "comp:obj", "mod"])
    guess = words.with_heads([3, 4, 0, 3, 4], ["subj", "mod", "root", "comp:aux", "mod"])
    monkeypatch.setattr(fs.Parser, "parse", lambda *arguments, **options: fs.Analyses([guess]))
    page = Page(toy_parser, [gold], tmp_path)
    for label, value in {
        "directed": "80.0",
        "labelled": "80.0",
        "labelled, with subtypes": "60.0",
        "recall of crossing arcs": "100.0",
        "crossing arcs": "1",
    }.items():
        assert page.after("Tree scores", label) == [value]
    rows = set(re.findall(r"<tr><th>([^<]+)</th><td>", page.source))
    assert rows - set(re.findall(r"<dt>([^<]+):</dt>", page.source)) == {"words"}


@pytest.mark.usefixtures("without_plots")
def test_a_class_has_its_words_counts_and_uses_in_context(tmp_path):
    tagger = tagger_with_classes([["owls", "mice"], ["hunt"]])
    corpus = [Sentence(text.split()) for text in ("owls hunt mice", "mice hunt", "mice")]
    source = re.sub("</?bdi>", "", Page(tagger, corpus, tmp_path).source)
    nouns, verbs = re.findall(r'<div class="entry".*', source)
    assert re.findall(r"(\w+)&nbsp;<small>(\d+)", nouns) == [("mice", "3"), ("owls", "1")]
    assert re.findall("<li>(.*?)</li>", verbs) == ["owls <b>hunt</b> mice", "mice <b>hunt</b>"]


def test_a_parser_on_gold_tags_gets_no_credit_for_them(tmp_path):
    names = sorted({tag for sentence in GOLD for tag in sentence.upos})
    model = fs.TreeModel(fs.DMVPrior(len(names)), fs.CategoricalEmission(len(names), len(names)))
    parser = fs.Parser(model, GoldTagFeaturiser(lexicon=Vocabulary(names), column="upos"), names)
    page = Page(parser, GOLD, tmp_path)
    assert set(names) <= set(page.sections["Classes"])
    assert list(page.sections)[1:] == [
        "Tree scores",
        "Examples",
        "Classes",
        "Doubts about one sentence",
        "Attachments",
    ]


def test_a_long_sentence_needs_split_and_gives_a_small_page(discrete, tmp_path):
    corpus, path = [Sentence(WORDS * 200)], tmp_path / "report.html"
    path.write_text("earlier")
    with pytest.raises(InputError, match="split=True"):
        write_report(discrete, corpus, path, **NAMES)
    assert path.read_text() == "earlier"
    page = Page(discrete, corpus, tmp_path, split=True)
    assert list(page.sections)[1:] == ["Examples", "Classes", "Naming the classes", "Transitions"]
    assert len(page.source) < 100_000


def test_unsuitable_input_is_explained(tagger, tmp_path):
    with pytest.raises(InputError, match="no words"):
        write_report(tagger, [], tmp_path / "report.html", **NAMES)
    with pytest.raises(InputError, match="per-token"):
        write_report(
            tagger_of(tagger.model, None, tagger.names), GOLD, tmp_path / "report.html", **NAMES
        )
    assert not list(tmp_path.iterdir())


def test_the_command_works_without_pyplot(discrete, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    monkeypatch.delattr(matplotlib, "pyplot", raising=False)
    model, text, page = (tmp_path / name for name in ("model.fsx", "text.txt", "report.html"))
    discrete.save(model)
    text.write_text("the owl finds a fox\n")
    report(str(model), [str(text)], str(page))
    assert "<bdi>owl</bdi>" in page.read_text("utf-8")
    assert "<figure>" in page.read_text("utf-8")


@pytest.mark.usefixtures("without_plots")
def test_the_page_declares_the_corpuss_language_and_direction(toy_parser, tmp_path):
    persian = [Sentence(["جغد", "موش", "را", "گرفت", "."])]
    path, page = tmp_path / "page.html", Page(toy_parser, persian, tmp_path)
    assert '<html lang="und">' in page.source and 'dir="rtl"' in page.source
    assert fs.plots.arcs(toy_parser.parse(persian)[0], ax=Figure().subplots()).xaxis_inverted()
    write_report(toy_parser, GOLD, path, language="FAS", **NAMES)
    assert '<html lang="fa">' in (source := path.read_text("utf-8")) and 'dir="rtl"' not in source


def test_numbered_classes_are_shown_with_their_commonest_words(toy_tagger):
    tagged = [Sentence(["the", "a", "the", "x" * 30, "owl"]).with_tags(["0", "0", "0", "1", "N"])]
    named = toy_tagger.with_names({2: "N"})
    ax = fs.plots.transitions(named, tagged=tagged, ax=Figure().subplots())
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels[:4] == ["0 the a", "1 " + "x" * 14 + "…", "N", "3"]


@pytest.mark.usefixtures("without_plots")
def test_gold_upos_that_was_passed_through_is_neither_scored_nor_shown(discrete, tmp_path):
    page = Page(discrete, GOLD, tmp_path)
    assert "does not predict universal parts of speech" in page.sections["Tag scores"][0]
    assert "UPOS accuracy" not in page.sections["Tag scores"]
    assert "NOUN" not in " ".join(page.sections["Classes"] + page.sections["Examples"])


@pytest.mark.usefixtures("without_plots")
def test_predicted_upos_is_scored_and_shown_beside_the_classes(discrete, tmp_path, monkeypatch):
    nouns = [
        sentence.with_tags(["NOUN"] * len(sentence), "upos") for sentence in discrete.tag(GOLD)
    ]
    predicted = fs.Analyses(nouns, show_heads=False, show_upos=True)
    monkeypatch.setattr(fs.Tagger, "tag", lambda *arguments, **options: predicted)
    page = Page(discrete, GOLD, tmp_path)
    gold_tags = [tag for sentence in GOLD for tag in sentence.upos]
    share = gold_tags.count("NOUN") / len(gold_tags)
    assert page.after("Tag scores", "UPOS accuracy") == [f"{100 * share:.1f}"]
    assert "predicted UPOS: NOUN 100%" in " ".join(page.sections["Classes"])
    assert "NOUN" in page.sections["Examples"]

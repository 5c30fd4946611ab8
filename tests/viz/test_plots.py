import io
import pickle
import re
import warnings
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import torch
from helpers import parser_of, shaken, tagger_of, tagger_with_classes
from matplotlib import pyplot
from matplotlib.figure import Figure
from rich.cells import cell_len
from scipy.spatial.distance import pdist

import pyro_flowsyntax as fs
from pyro_flowsyntax import Analyses, InputError, Sentence, plots
from pyro_flowsyntax.corpus.drawing.layout import stack_arcs
from pyro_flowsyntax.vectors.lexicon import Lexicon
from pyro_flowsyntax.vectors.vocabulary import Vocabulary
from pyro_flowsyntax.viz.summary import example_sentences

AWKWARD = ["<script>", "$x$", "_a", r"$\nonsense$", "&amp;"]
WORDS = ["owls", "hunt", "mice", *AWKWARD]


def flow(size):
    return fs.FlowEmission(fs.GaussianEmission(3, size), fs.nice(size, 2))


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture
def tagger():
    lexicon = Lexicon.build(WORDS, torch.randn(len(WORDS), 4).numpy())
    model = shaken(fs.TagModel(fs.MarkovPrior(3), flow(4)))
    return tagger_of(model, lexicon, ["N", "$V$", "N"])


def parser_from(tagger, extended=False):
    model = shaken(fs.TreeModel(fs.DMVPrior(3, extended), flow(4)))
    return parser_of(model, tagger)


def cells(ax):
    return np.asarray(ax.images[0].get_array())


def texts(labels):
    return [label.get_text() for label in labels]


def drawn_text(ax):
    """Mathtext would come out as paths or as single letters, and not as the whole word."""
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    return {text.text for text in ElementTree.fromstring(svg.getvalue()).iterfind(".//{*}text")}


def test_training_gives_svi_its_own_scale(tagger, ax):
    tagger.history = {"start": [-3.0, -2.0], "restarts": [-2.0, -2.5], "svi": [-50.0, -40.0]}
    tagger.history["refit"] = [-1.5]
    assert plots.training(tagger, ax=ax) is ax
    assert [list(line.get_ydata()) for line in ax.lines[:2]] == [[-3, -2], [-2, -2.5]]
    assert ax.lines[2].get_xydata().tolist() == [[5, -1.5]]
    assert ax.get_ylim()[0] > -4
    assert ax.figure.axes[1].lines[0].get_xydata().tolist() == [[3, -50], [4, -40]]


@pytest.mark.parametrize("history", [{"svi": [-1.0]}, {"start": [-1.0], "svi": []}])
def test_training_with_one_stage_has_one_scale(tagger, ax, history):
    plots.training(replace(tagger, history=history), ax=ax)
    assert (len(ax.figure.axes), len(ax.lines)) == (1, 1)


def test_transitions_are_the_priors(tagger, ax):
    plots.transitions(tagger, ax=ax)
    expected = tagger.model.prior.transition.detach().softmax(1)
    np.testing.assert_allclose(cells(ax), expected, rtol=1e-5)


@pytest.mark.parametrize("extended", [False, True])
def test_each_attachment_table_is_a_distribution(tagger, ax, extended):
    parser = parser_from(tagger, extended)
    blocks = cells(plots.transitions(parser, ax=ax)).reshape(3, 2, 1 + extended, 4)
    np.testing.assert_allclose(blocks.sum(-1), 1, rtol=1e-5)
    _, decision, attachment = (table.detach().exp() for table in parser.model.tables())
    assert blocks[2, 1, 0, 1] == pytest.approx(decision[2, 1, 0, 0] * attachment[2, 1, 0, 1])


def test_classes_counts_words_and_orders_them_by_tag(ax):
    words = Sentence(list("abcdef"))
    plots.classes([words.with_tags("VNNNV_")], [words.with_tags("011202")], ax=ax)
    assert texts(ax.get_yticklabels()) == ["N", "V"]
    assert texts(ax.get_xticklabels()) == ["1", "2", "0"]
    assert cells(ax).tolist() == [[2, 1, 0], [0, 0, 2]]


def test_spaces_draws_two_dimensions_as_they_are():
    tagger = tagger_of(shaken(fs.TagModel(fs.MarkovPrior(3), flow(2))), None, ["0", "1", "2"])
    points = fs.samples.bent(8)[0]
    left, right = plots.spaces(tagger, points, ax=Figure().subplots(1, 2))
    x = np.concatenate(points)
    e = tagger.model.latent(torch.tensor(x)).detach()
    np.testing.assert_allclose(left.collections[0].get_offsets(), x)
    np.testing.assert_allclose(right.collections[0].get_offsets(), e, atol=1e-5)
    colours = map(tuple, left.collections[0].get_facecolors())
    pairs = set(zip(sum(tagger.tag(points).tags, []), colours, strict=True))
    assert len(pairs) == len(dict(pairs)) == len({colour for _, colour in pairs}) > 1


def test_spaces_projects_a_parsers_words_on_their_principal_components(tagger):
    sentences = [[*WORDS[:3], ","], WORDS[3:]]
    left, _ = plots.spaces(parser_from(tagger), sentences, ax=Figure().subplots(1, 2))
    vectors = tagger.lexicon.lookup(WORDS)[0]
    spread = np.linalg.svd(vectors - vectors.mean(0))[1][:2]
    points = np.asarray(left.collections[0].get_offsets())
    assert len(points) == len(WORDS)
    np.testing.assert_allclose(np.linalg.norm(points, axis=0), spread, rtol=1e-4)


def test_spaces_names_a_parsers_classes_as_its_trees_do(tagger):
    numbered = replace(parser_from(tagger), names=["0", "1", "2"])  # It writes its tagger's names.
    left, _ = plots.spaces(numbered, [WORDS], ax=Figure().subplots(1, 2))
    assert set(texts(left.texts)) == set(numbered.parse([WORDS]).tags[0])


def test_spaces_keeps_each_word_with_its_class_across_batches_and_punctuation(tagger):
    parser = parser_from(tagger)
    sentences = [[","], [], *[[",", "owls"]] * 40, ["mice", ",", "hunt"]]
    left, _ = plots.spaces(parser, sentences, ax=Figure().subplots(1, 2))
    trees = parser.parse(sentences)
    tags = [trees[2].xpos[1], trees[-1].xpos[0], trees[-1].xpos[2]]
    colour_of = {text.get_text(): text.get_bbox_patch().get_edgecolor() for text in left.texts}
    dots = left.collections[0]
    assert [tuple(colour) for colour in dots.get_facecolors()] == [colour_of[tag] for tag in tags]
    # Three points lie in a plane, so the projection keeps their distances.
    vectors = tagger.lexicon.lookup(["owls", "mice", "hunt"])[0]
    np.testing.assert_allclose(pdist(dots.get_offsets()), pdist(vectors), rtol=1e-4)


def test_a_taggers_posterior_adds_up_the_states_of_one_tag(tagger, ax):
    plots.posterior(tagger, AWKWARD, ax=ax)
    states = tagger.posterior([AWKWARD]).tag_marginals[0]
    np.testing.assert_allclose(cells(ax)[:, 0], states[:, 0] + states[:, 2], rtol=1e-5)
    assert {*AWKWARD, "N", "$V$"} <= drawn_text(ax)


def test_a_parsers_posterior_leaves_out_punctuation(tagger, ax):
    plots.posterior(parser_from(tagger), ["owls", ",", "$x$", "."], ax=ax)
    assert texts(ax.get_xticklabels()) == ["root", "owls", "$x$"]
    np.testing.assert_allclose(cells(ax).sum(1), 1, rtol=1e-4)
    assert cells(ax)[0, 1] == cells(ax)[1, 2] == 0


def test_arcs_point_at_dependents_and_show_words_as_typed(ax):
    plots.arcs(Sentence(AWKWARD).with_heads([2, 0, 5, 5, 2]), ax=ax)
    centres = np.array([text.xy[0] for text in ax.texts[::2]])
    ends = [patch._path_original.vertices[[0, -1], 0] for patch in ax.patches]
    found = {tuple(np.abs(centres - pair[:, None]).argmin(1) + 1) for pair in ends}
    assert found == {(2, 2), (2, 1), (5, 3), (5, 4), (2, 5)}
    assert set(AWKWARD) <= drawn_text(ax)


def overlapping(labels):
    """The pairs of labels whose boxes overlap once the figure is drawn."""
    labels[0].figure.draw_without_rendering()
    boxes = {label: (label.get_bbox_patch() or label).get_window_extent() for label in labels}
    return [
        texts(pair) for pair in combinations(labels, 2) if boxes[pair[0]].overlaps(boxes[pair[1]])
    ]


@pytest.mark.filterwarnings("ignore:Glyph", "ignore:Matplotlib currently does not support")
@pytest.mark.parametrize("inches", [None, 8])
def test_arcs_keep_wide_words_apart(inches):
    pyplot.switch_backend("agg")
    words = ["மாணவர்களுக்குப்", "பரிசுகளை", "வழங்கினார்", "W" * 10, "M" * 10]
    ax = inches and Figure((inches, 2), layout="constrained").subplots()
    ax = plots.arcs(Sentence(words).with_heads([3, 3, 0, 3, 3]), ax=ax)
    assert overlapping([label for label in ax.texts if label.get_text() in words]) == []
    pyplot.close(ax.figure)


@pytest.mark.parametrize("inches, all_fit", [((16, 6), True), ((6, 2.5), False)])
def test_the_labels_of_45_classes_never_cover_each_other(inches, all_fit):
    words = [f"${number}x$" for number in range(45)]
    tagger = tagger_with_classes([[word] for word in words])
    axes = Figure(inches, layout="constrained").subplots(1, 2)
    plots.spaces(tagger, [words], tagged=tagger.tag([words]), ax=axes)
    expected = {f"{number} {word}" for number, word in enumerate(words)}
    for ax in axes:
        assert overlapping(ax.texts) == []
        assert (set(texts(ax.texts)) == expected) == all_fit
    assert set(texts(axes[1].texts)) <= drawn_text(axes[1])


def test_a_plot_makes_its_own_figure_and_changes_no_setting(tagger):
    pyplot.switch_backend("agg")
    before = matplotlib.rcParams.copy()
    for ax in plots.transitions(tagger), plots.spaces(tagger, [WORDS])[1]:
        assert pyplot.fignum_exists(ax.figure.number)
        pyplot.close(ax.figure)
    assert matplotlib.rcParams == before


def test_an_installed_font_supplies_letters_that_the_usual_one_lacks(ax):
    plots.arcs(Sentence(["\N{SCRIPT SMALL G}"]).with_heads([0]), ax=ax)  # in matplotlib's STIX
    with warnings.catch_warnings(action="error"):
        ax.figure.savefig(io.BytesIO(), format="png")


def test_unsuitable_input_is_explained(tagger, ax):
    model = fs.TagModel(fs.MarkovPrior(3), fs.CategoricalEmission(3, len(WORDS)))
    discrete = tagger_of(model, Vocabulary(WORDS), tagger.names)
    for message, call in {
        "discrete": lambda: plots.spaces(discrete, [WORDS]),
        "pair of axes": lambda: plots.spaces(tagger, [WORDS], ax=ax),
        "no words": lambda: plots.spaces(tagger, []),
        "no training history": lambda: plots.training(tagger),
        "not a TagModel": lambda: plots.transitions(model),
        "list of words": lambda: plots.posterior(tagger, "owls hunt"),
        "not 201": lambda: plots.posterior(tagger, ["owls"] * 201),
        "with heads": lambda: plots.arcs(Sentence(WORDS)),
        "tagged sentences": lambda: plots.classes([WORDS], [WORDS]),
    }.items():
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize("over_phrases", [False, True])
def test_arcs_that_overlap_have_different_levels(over_phrases):
    crossing_and_cyclic = [
        Sentence(list("abcd")).with_heads(heads) for heads in ([3, 4, 0, 3], [2, 3, 2, 0])
    ]
    for sentence in fs.samples.synthetic(30) + crossing_and_cyclic:
        arcs = stack_arcs(sentence, over_phrases)
        assert len(arcs) == len(sentence) - 1
        for a, b in combinations(arcs, 2):
            if max(min(a[:2]), min(b[:2])) < min(max(a[:2]), max(b[:2])):
                assert a.level != b.level


@pytest.mark.parametrize("show_heads", [False, True])
def test_html_shows_words_as_typed(show_heads):
    sentence = Sentence(AWKWARD).with_tags(["<b>"] * 5).with_heads([0, 1, 1, 1, 1])
    page = ElementTree.fromstring(Analyses([sentence], show_heads=show_heads)._repr_html_())
    assert list(page.itertext()) == [text for word in AWKWARD for text in (word, "<b>")]
    assert (page.find(".//svg") is not None) == show_heads
    assert "mathjax_ignore" in page.get("class")


def test_long_lists_and_sentences_are_cut_short():
    many = Analyses(fs.samples.synthetic(25))
    assert many._repr_html_().count("flowsyntax-sentence") == 20
    long = Analyses([Sentence(["owl"] * 1200).with_heads(range(1200))])
    for analyses, note in (many, "and 5 more"), (long, "and 1,000 more"):
        assert note in analyses._repr_html_()
        assert note in str(analyses)


def test_slices_and_copies_stay_analyses():
    analyses = Analyses(fs.samples.synthetic(3), show_heads=False, show_upos=True)
    for part in analyses[1:], pickle.loads(pickle.dumps(analyses))[1:]:
        assert (type(part), part.show_heads, part) == (Analyses, False, list(analyses)[1:])
        assert part.show_upos
    assert example_sentences(analyses, count=1, shortest=1, longest=9).show_upos
    assert isinstance(analyses[0], Sentence)


def test_printed_tags_stand_under_their_words_in_any_script(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    words = ["日本語", "e\u0301te\u0301", "किताब", "a", "\x1b[0m", "한국어", "owls"]
    lines = str(Analyses([Sentence(words).with_tags(["1", "2", "3", "LONG", "5", "6", "7"])]))
    assert "\x1b" not in lines
    starts = [
        [cell_len(line[: word.start()]) for word in re.finditer(r"\S+", line)]
        for line in lines.split("\n")
    ]
    assert starts[::2] == starts[1::2]
    assert len(starts) == 4
    assert max(map(cell_len, lines.split("\n"))) <= 20


def test_a_printed_tree_keeps_a_chain_of_heads_apart():
    sentence = Sentence(["very", "old", "日本", "won", "."]).with_tags(["R", "A", "名詞", "V", "P"])
    assert str(Analyses([sentence.with_heads([2, 3, 4, 0, 4])])).split("\n") == [
        "         ┌─> R     very",
        "      ┌─>┴── A     old",
        "   ┌─>┴───── 名詞  日本",
        "──>┴─────┬── V     won",
        "         └─> P     .",
    ]


LABELLED = (
    Sentence(["Owls", "hunt"])
    .with_tags(["7", "12"])
    .with_tags(["NOUN", "VERB"], "upos")
    .with_heads([2, 0], ["nsubj", "root"])
)


def test_printed_upos_comes_before_the_class_and_only_if_it_was_predicted():
    def printed(sentence, **options):
        return str(Analyses([sentence], **options)).split("\n")

    assert printed(LABELLED, show_upos=True) == [
        "   ┌─> nsubj  NOUN  7   Owls",
        "──>┴── root   VERB  12  hunt",
    ]
    assert printed(LABELLED) == ["   ┌─> nsubj  7   Owls", "──>┴── root   12  hunt"]
    tags_alone = {"show_heads": False, "show_upos": True}
    assert printed(LABELLED, **tags_alone) == ["Owls hunt", "NOUN VERB", "7    12"]
    assert printed(LABELLED.with_tags(LABELLED.upos), **tags_alone) == ["Owls hunt", "NOUN VERB"]
    assert printed(LABELLED, show_heads=False) == ["Owls hunt", "7    12"]


@pytest.mark.parametrize(
    "show_heads, show_upos, expected",
    [
        (True, True, "nsubj Owls NOUN 7 root hunt VERB 12"),
        (True, False, "nsubj Owls 7 root hunt 12"),
        (False, True, "Owls NOUN 7 hunt VERB 12"),
        (False, False, "Owls 7 hunt 12"),
    ],
)
def test_html_shows_upos_and_relations_only_if_they_were_predicted(show_heads, show_upos, expected):
    analyses = Analyses([LABELLED], show_heads=show_heads, show_upos=show_upos)
    assert list(ElementTree.fromstring(analyses._repr_html_()).itertext()) == expected.split()


def test_arcs_show_relations_and_a_predicted_upos():
    def labels(sentence, **options):
        return drawn_text(plots.arcs(sentence, ax=Figure().subplots(), **options))

    plain = {"Owls", "hunt", "7", "12"}
    assert labels(LABELLED.with_heads([2, 0])) == plain
    assert labels(LABELLED) == labels(Analyses([LABELLED])) == plain | {"nsubj", "root"}
    everything = plain | {"nsubj", "root", "NOUN", "VERB"}
    assert labels(LABELLED, show_upos=True) == everything
    assert labels(Analyses([LABELLED], show_upos=True)) == everything

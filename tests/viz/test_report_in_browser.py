"""The report as Chromium lays it out: on paper, in dark mode and on a phone."""

import io
import os
import re
import shutil
from itertools import combinations, pairwise, product

import numpy as np
import pytest
import torch
from helpers import parser_of, tagger_with_classes
from PIL import Image
from playwright.sync_api import sync_playwright

import pyro_flowsyntax as fs
from pyro_flowsyntax.cli.other import report

# Sizes in CSS pixels, of which an inch has 96.
DESKTOP = 1200
PHONE = 390
A4_WIDTH, A4_HEIGHT = 703, 1032  # within the page's margins of 12 mm

TAMIL = ["சென்னையில்", "நடைபெற்ற", "கூட்டத்தில்", "முதலமைச்சர்", "மாணவர்களுக்குப்", "பரிசுகளை", "வழங்கினார்"]
PERSIAN = ["جغد", "پیر", "موش", "را", "در", "جنگل", "گرفت"]
MARKUP = ["<script>document.write(1)</script>", "</svg>", "<b>", "&amp;", "$x$", '"', "x" * 90]
SYLLABLES = {"tamil": "மா ண வ ளு கு சை யி லை டோ ரி", "persian": "جغ مو گر سی شب دا رو نا کت پی"}

BOXES = "elements => elements.map(element => element.getBoundingClientRect().toJSON())"
# For each word of a tree: its lines of text, its centre, and the two ends of each line above it.
COLUMNS = """tree => [...tree.children].map(column => ({
    texts: column.innerText.split('\\n').filter(text => text),
    centre: column.getBoundingClientRect().x + column.getBoundingClientRect().width / 2,
    lines: [...column.querySelectorAll('path')].map(path =>
        [0, path.getTotalLength()].map(length => {
            const point = path.getPointAtLength(length).matrixTransform(path.getScreenCTM());
            return [point.x, Math.round(point.y)];
        })),
}))"""
FONT_SIZE = """text => {
    const scale = Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b);
    return scale * parseFloat(getComputedStyle(text).fontSize);
}"""
# The box of each piece of text, without the padding of its element.
TEXT_BOXES = """elements => elements.map(element => {
    const range = document.createRange();
    range.selectNodeContents(element);
    return range.getBoundingClientRect().toJSON();
})"""


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("FLOWSYNTAX_TEST_BROWSER") or shutil.which("chromium")
    if not path:
        pytest.skip("install Chromium, or set FLOWSYNTAX_TEST_BROWSER to the path of Chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def folders(tmp_path_factory, toy, toy_parser):
    """Gives the folder of a model, a corpus and their report. Each is made when first needed."""
    made = {}

    def folder_of(name):
        if name not in made:
            if name == "trained":
                long = [word for sentence in toy[:5] for word in sentence]
                others = map(fs.Sentence, [long, TAMIL * 2, PERSIAN, MARKUP])
                parser, corpus = toy_parser, [toy[3], *others]
            else:
                parser, corpus = parser_with_45_classes(SYLLABLES[name].split())
            folder = tmp_path_factory.mktemp(name)
            parser.save(folder / "model.fsx")
            fs.write_corpus(corpus, folder / "corpus.conllu")
            report(
                str(folder / "model.fsx"),
                [str(folder / "corpus.conllu")],
                str(folder / "report.html"),
            )
            made[name] = folder
        return made[name]

    return folder_of


def parser_with_45_classes(syllables):
    torch.manual_seed(0)
    words = [first + second + first for first, second in product(syllables, repeat=2)][:90]
    tagger = tagger_with_classes([words[start : start + 2] for start in range(0, 90, 2)])
    model = fs.TreeModel(fs.DMVPrior(45), tagger.model.emission)
    corpus = [
        fs.Sentence(words[start::9]).with_tags("NV" * 5).with_heads(range(10)) for start in range(9)
    ]
    return parser_of(model, tagger), corpus


@pytest.fixture
def show(browser, folders):
    """Opens a report at some width. It may load nothing else."""
    page = browser.new_page()
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    def show(name, width=DESKTOP, **media):
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(**media)
        page.goto((folders(name) / "report.html").as_uri())
        return page

    yield show
    page.close()
    assert all(url.endswith("/report.html") or url.startswith("data:") for url in requests)


def figures_under(page, heading):
    return page.locator(f"xpath=//figure[preceding-sibling::h2[1][text()='{heading}']]").all()


def overlaps(boxes):
    return [
        (a, b)
        for a, b in combinations(boxes, 2)
        if min(a["right"], b["right"]) - max(a["left"], b["left"]) > 0.5
        and min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) > 0.5
    ]


def head_as_drawn(columns, word):
    """Follow the line that rises from a word's arrow, as a reader would, and return its head."""
    centre = columns[word]["centre"]
    [(far_x, height)] = [end for start, end in columns[word]["lines"] if abs(start[0] - centre) < 1]
    if abs(far_x - centre) < 1:
        return 0
    on_that_side = [c for c in columns if (c["centre"] - centre) * (far_x - centre) > 0]
    for column in sorted(on_that_side, key=lambda column: abs(column["centre"] - centre)):
        # The line must go on in every column, until it comes down.
        [start] = [
            start
            for start, end in column["lines"]
            if end[1] == height
            and (start[1] == height or (end[0] - start[0]) * (far_x - centre) < 0)
        ]
        if start[1] > height:
            return columns.index(column) + 1


def test_the_trees_tags_and_relations_are_those_of_parse(show, folders, run, tmp_path):
    folder = folders("trained")
    run("parse", folder / "model.fsx", folder / "corpus.conllu", "-o", tmp_path / "parsed.conllu")
    expected = {
        tuple(zip(tree.relations, tree.words, tree.upos, tree.xpos, tree.heads, strict=True))
        for tree in fs.read_corpus(tmp_path / "parsed.conllu")
    }
    page = show("trained")
    page.add_style_tag(content="body { width: 5000px; max-width: none }")  # No tree wraps.
    drawn = set()
    for tree in page.locator(".flowsyntax-sentence").all():
        columns = tree.evaluate(COLUMNS)
        drawn.add(tuple((*c["texts"], head_as_drawn(columns, i)) for i, c in enumerate(columns)))
    assert drawn == expected
    assert len({word[0] for tree in drawn for word in tree} - {"root", "punct", "dep"}) > 1
    assert page.locator("script").count() == 0


@pytest.mark.parametrize("name", ["trained", "tamil"])
def test_nothing_is_cut_off_on_a4(show, name):
    page = show(name, A4_WIDTH, media="print")
    boxes = page.locator("body *:not(svg *), figure text").evaluate_all(BOXES)
    assert min(box["left"] for box in boxes) >= 0
    assert max(box["right"] for box in boxes) <= A4_WIDTH + 0.5
    figures = page.locator("figure").evaluate_all(BOXES)
    assert len(figures) >= 4 and max(box["height"] for box in figures) < A4_HEIGHT


@pytest.mark.parametrize("name", ["trained", "persian"])
def test_only_the_plots_scroll_sideways_on_a_phone(show, name):
    page = show(name, PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE
    boxes = page.locator("body *:not(svg *, figure *)").evaluate_all(BOXES)
    assert 0 <= min(box["left"] for box in boxes) <= max(box["right"] for box in boxes) <= PHONE


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_part_of_a_tree_stands_out_from_the_page(show, scheme):
    page = show("trained", color_scheme=scheme)
    tree = page.locator(".flowsyntax-sentence").first
    picture = Image.open(io.BytesIO(tree.screenshot())).convert("L")
    paper = np.median(picture)
    assert (paper < 128) == (scheme == "dark")
    [origin] = tree.evaluate_all(BOXES)
    for box in tree.locator("xpath=./div/*[name()='svg'] | .//div[@dir]").evaluate_all(BOXES):
        left, top = box["left"] - origin["left"], box["top"] - origin["top"]
        part = picture.crop((left, top, left + box["width"], top + box["height"]))
        assert np.abs(np.asarray(part) - paper).max() > 100


def test_tamil_words_do_not_overprint(show):
    tree = show("trained").locator(".flowsyntax-sentence", has_text=TAMIL[0])
    boxes = tree.locator("div[dir]").evaluate_all(TEXT_BOXES)
    assert len(boxes) == 4 * len(TAMIL * 2) and overlaps(boxes) == []


@pytest.mark.parametrize("name", ["tamil", "persian"])
def test_all_45_classes_have_legible_labels_with_their_words(show, name):
    page = show(name)
    before, after = figures_under(page, "Attachments")
    [maps] = figures_under(page, "Map of the words")
    for figure, least_pixels in (before, 11.5), (after, 11.5), (maps, 9):
        labels = figure.locator("text", has_text=re.compile(r"^\d+ \D"))
        numbers = [int(text.split()[0]) for text in labels.all_text_contents()]
        assert sorted(numbers) == sorted([*range(45)] * 2)  # on two axes, or in two maps
        assert labels.first.evaluate(FONT_SIZE) > least_pixels
    assert overlaps(labels.evaluate_all(BOXES)) == []


def test_right_to_left_words_start_at_their_classs_number(show):
    page = show("persian")
    entry = page.locator(".entry").first
    number, first, second = entry.locator("h3 bdi, .words bdi").evaluate_all(BOXES)
    assert abs(number["right"] - first["right"]) < 5 and first["top"] - number["bottom"] < 20
    assert second["right"] < first["left"]

    label = figures_under(page, "Attachments")[0].locator("text", has_text=re.compile("^7 ")).last
    starts = "text => [0, 2, text.textContent.length - 1].map(i => text.getExtentOfChar(i).x)"
    digit, first_letter, last_letter = label.evaluate(starts)
    assert digit > first_letter > last_letter

    columns = page.locator(".flowsyntax-sentence").first.evaluate(COLUMNS)
    assert all(a["centre"] > b["centre"] for a, b in pairwise(columns))


def test_the_names_file_is_saved_filled_in_and_accepted(show, folders, run, tmp_path, monkeypatch):
    page = show("tamil")
    with page.expect_download() as download:
        page.get_by_role("link", name="names.tsv").click()
    monkeypatch.chdir(tmp_path)
    download.value.save_as(download.value.suggested_filename)
    shutil.copy(folders("tamil") / "model.fsx", tmp_path)
    _, *command = page.locator("pre").inner_text().split()
    numbers = [str(number) for number in range(45)]
    assert run(*command)[0] == 0
    assert fs.load("named.fsx").tag_names == numbers

    names = tmp_path / "names.tsv"
    names.write_bytes(names.read_bytes().replace(b"\n0\t0\t", b"\n0\tNOUN\t"))
    assert run(*command)[0] == 0
    assert fs.load("named.fsx").tag_names == ["NOUN", *numbers[1:]]

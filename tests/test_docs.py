"""The manual's examples run, its links resolve, and it names the whole interface."""

import re
import runpy
import shlex
from collections import Counter
from inspect import signature
from pathlib import Path
from urllib.parse import unquote

import matplotlib
import pytest
import typer

import pyro_flowsyntax as fs
from pyro_flowsyntax import cli

ROOT = Path(__file__).parent.parent
PAGES = {
    page.name: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
COMMAND = typer.main.get_command(cli.app)


def run_examples(name):
    blocks = re.findall(r"```python\n(.*?)```", PAGES[name], re.DOTALL)
    assert blocks
    exec(compile("\n".join(blocks), name, "exec"), {"__name__": "example"})


@pytest.mark.parametrize(
    "name", sorted(name for name in PAGES.keys() - {"tutorial.md"} if "```python" in PAGES[name])
)
def test_python_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    run_examples(name)


def test_the_tutorials_python_runs_on_a_small_stand_in_for_its_treebank(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus = fs.samples.synthetic(100)
    Path("ewt").mkdir()
    fs.write_corpus(corpus, "ewt/en_ewt-ud-train.conllu")
    fs.write_corpus(corpus[:10], "ewt/en_ewt-ud-dev.conllu")
    fs.write_corpus(corpus[:1], "round-1.conllu")
    Path("new.txt").write_text("The old owl will watch a fox.", "utf-8")
    train_parser = fs.train_parser

    def train_small_parser(corpus, **options):
        size = {} if "init" in options else {"states": 8, "dimensions": 12, "restarts": 1}
        return train_parser(corpus, **options, **size)

    monkeypatch.setitem(vars(fs), "train_parser", train_small_parser)
    run_examples("tutorial.md")
    assert fs.load("labelled.fsx").info()["trained_on"]["labelled_sentences"] == 1


def test_command_line_examples_use_real_commands_and_options():
    text = "\n".join(PAGES.values()).replace("\\\n", " ")
    lines = re.findall(r"^ *flowsyntax (.*)", text, re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        command, words = COMMAND, shlex.split(line.split("|")[0], comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("flowsyntax", words)


def test_the_reference_is_what_its_script_writes():
    script = runpy.run_path(str(ROOT / "docs/make_reference.py"))
    assert PAGES["reference.md"] == script["reference"](), "run python docs/make_reference.py"


def test_the_manual_names_every_public_name_option_and_flag():
    reference = PAGES["reference.md"]
    names = [*fs.__all__, *(f"plots.{name}" for name in fs.plots.__all__)]
    names += [f"stages.{name}" for name in fs.stages.__all__]
    assert [name for name in names if not re.search(rf"(?m)^### `fs\.{name}\b", reference)] == []

    options = signature(fs.train_tagger).parameters | signature(fs.train_parser).parameters
    assert [name for name in options if f"\n| `{name}` |" not in reference] == ["corpus"]

    commands = []
    for command in COMMAND.commands.values():
        commands += command.commands.values() if hasattr(command, "commands") else [command]
    names_of_parameters = {max(p.opts, key=len) for command in commands for p in command.params}
    flags = {name for name in names_of_parameters if name.startswith("-")}
    mentioned = re.findall(r"`(-[\w-]+)", PAGES["cli.md"] + PAGES["labelling.md"] + reference)
    assert flags - set(mentioned) == set()


def prose_of(page):
    """Return a page's text without its fenced blocks of code."""
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors_of(page):
    """Return the anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    counts = Counter(re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings)
    repeats = {f"{anchor}-{n}" for anchor, count in counts.items() for n in range(1, count)}
    return counts.keys() | repeats


def test_every_relative_link_and_anchor_resolves():
    checked, broken = 0, []
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]:
        without_code = re.sub(r"`[^`\n]*`", "", prose_of(page))
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", without_code):
            path, _, anchor = unquote(link).partition("#")
            target = page.parent / path if path else page
            checked += 1
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
    assert checked > 100
    assert broken == []


def test_the_synthetic_corpus_is_what_the_package_generates():
    stored = fs.read_corpus(ROOT / "data/synthetic.conllu")
    assert [(s.words, s.upos, s.heads) for s in stored] == [
        (s.words, s.upos, s.heads) for s in fs.samples.synthetic()
    ]

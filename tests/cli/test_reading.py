"""What the commands read, what they say of it, and what they leave alone."""

import errno
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from helpers import COMMAND, FIXTURES, in_new_process

import pyro_flowsyntax as fs
from pyro_flowsyntax import cli
from pyro_flowsyntax.corpus.tokenisation.settings import Tokenisation
from pyro_flowsyntax.recipes import trainers
from pyro_flowsyntax.vectors.files import write_vectors
from pyro_flowsyntax.viz.report import markup

CASES = FIXTURES / "formats"
TAGGER = FIXTURES / "v1-tagger.fsx"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("texts").mkdir()
    Path("texts/a.txt").write_text("the owl hunts\n")
    Path("texts/b.txt").write_text("a fox hides\nit sleeps\n")


@pytest.fixture
def trained(monkeypatch):
    """What `train tagger` hands to the trainer."""
    given = {}

    def train(corpus, options):
        given.update(options.given(), corpus=list(corpus), text=list(options.text or ()))
        return fs.load(TAGGER)

    monkeypatch.setattr(trainers, "train", train)
    return given


def test_a_command_says_what_it_read(run):
    assert run("tag", TAGGER, "texts")[2].splitlines() == [
        f"reading {Path('texts/a.txt')} as tokenised text, a sentence a line",
        "  first sentence: the | owl | hunts",
        "  if that is wrong, give --format, --columns or --field",
        "read 3 sentences of 8 words from 2 files",
    ]
    assert run("score", TAGGER, "texts", "--quiet")[2] == ""


def test_the_first_sentence_is_cut_short_and_cannot_command_the_terminal(run):
    Path("long.txt").write_text(" ".join(["\x1b[2J", "x" * 50, *["owl"] * 14]) + "\n")
    messages = run("tag", TAGGER, "long.txt", "--format", "text")[2].splitlines()
    assert messages[1] == "  first sentence: " + " | ".join(
        ["?[2J", "x" * 40, *["owl"] * 13, "..."]
    )
    assert messages[-1] == "read 1 sentence of 16 words from long.txt"


def test_each_corpus_of_a_training_run_gets_the_options_that_suit_it(run, trained):
    Path("more.jsonl").write_text('{"de": "Ja, gut.", "en": "Yes, it is good."}')
    Path("tags.tsv").write_text("NN\towls\nVB\thunt\n")
    others = (
        "--text more.jsonl --text-format text --field de --labelled tags.tsv --columns XPOS,FORM"
    )
    assert not run("train", "tagger", CASES / "clean.conllu", *others.split(), "-o", "m")[0]
    assert trained["corpus"] == fs.read_corpus(CASES / "clean.conllu")
    assert trained["text"][0].words == ("Ja,", "gut.")
    assert trained["labelled"][0].xpos == ("NN", "VB")


def test_text_is_cut_as_the_models_was(run, trained):
    Path("prose.txt").write_text("It rains, they say.")
    for options, cutting in [
        (["--language", "fr"], Tokenisation("fr")),
        (["--init", TAGGER], Tokenisation(rules=1)),
        (["--init", TAGGER, "--language", "fr"], Tokenisation("fr", 1)),
    ]:
        assert not run("train", "tagger", "prose.txt", *options, "-o", "m")[0]
        assert trained["corpus"][0].cutting == cutting
    tagger = fs.load(TAGGER)
    tagger.cutting = Tokenisation("fr")
    tagger.save("french.fsx")
    assert "in the language fr" in run("tag", "french.fsx", "prose.txt")[2]
    assert "in the language it" in run("score", "french.fsx", "prose.txt", "--language", "it")[2]


@pytest.mark.parametrize(
    "command",
    [["tag", TAGGER], ["parse", TAGGER], ["report", TAGGER], ["vectors"], ["train", "tagger"]],
)
def test_no_command_overwrites_a_file_of_its_input_folder(run, command):
    status, _, errors = run(*command, "texts", "-o", "texts/b.txt")
    assert status and "would overwrite an input" in errors
    assert Path("texts/b.txt").read_text() == "a fox hides\nit sleeps\n"


def test_a_folder_is_read_without_our_earlier_output(run):
    before = fs.read_corpus("texts")
    Path("texts/m.fsx.resume").mkdir()
    for name in "m.fsx", "m.fsx.resume/vectors-0.checkpoint":
        shutil.copy(TAGGER, f"texts/{name}")
    for name in "v.txt", "v.bin.gz":
        write_vectors(fs.load(TAGGER).word_vectors(), f"texts/{name}")
    Path("texts/report.html").write_text(markup.document("und", "A report", "", []))
    for name in "out.conllu", "out.conllu", "again.gz":
        assert not run("tag", TAGGER, "texts", "-o", f"texts/{name}")[0]
        assert [s.words for s in fs.read_corpus(f"texts/{name}")] == [s.words for s in before]
    with Path("texts/shell.conllu").open("wb") as file:
        subprocess.run([*COMMAND, "tag", TAGGER, "texts"], stdout=file, check=True)
    assert fs.read_corpus("texts") == before
    assert "generator" not in run("tag", TAGGER, "texts/shell.conllu")[1]


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs POSIX signals")
def test_a_closed_terminal_leaves_no_draft():
    with subprocess.Popen(
        [*COMMAND, "tag", TAGGER, "-", "-o", "out"],
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        while not list(Path().glob(".out*")) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGHUP)
        assert process.wait() == 128 + signal.SIGHUP
    assert [path.name for path in Path().iterdir()] == ["texts"]


def test_a_closed_pipe_on_windows(monkeypatch):
    error = OSError(errno.EINVAL, "Invalid argument")
    for windows in False, True:
        monkeypatch.setattr(cli, "_WINDOWS", windows)
        assert cli._is_closed_pipe(error) == windows
    assert not cli._is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "a?.txt"))


def test_predictions_in_utf16_get_advice_that_works(run):
    Path("out").write_text((CASES / "clean.conllu").read_text(), "utf-16")
    errors = run("evaluate", "tags", CASES / "clean.conllu", "out")[2]
    assert "save the predictions as UTF-8" in errors and "--encoding" not in errors


def test_evaluate_shows_warnings_and_scores_no_missing_or_copied_relations(run):
    clean, bare = CASES / "clean.conllu", CASES / "plus.conllup"
    assert "labelled" not in run("evaluate", "trees", bare, bare)[1]
    Path("gold").write_text(clean.read_text().replace("\tdep\t", "\tobj\t"))
    result = in_new_process("evaluate", "trees", "gold", "gold", "--quiet")
    assert "labelled" not in result.stdout and result.stderr.startswith("warning: ")

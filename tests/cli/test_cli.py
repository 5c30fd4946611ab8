import gzip
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import COMMAND, in_new_process, is_tree, same_weights

import pyro_flowsyntax as fs

TRAIN = ["train", "tagger", "toy.conllu", "--states", 8, "--dimensions", 12, "--restarts", 2]


@pytest.fixture(autouse=True)
def folder(toy, toy_tagger, toy_parser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fs.write_corpus(toy, "toy.conllu")
    toy_tagger.save("tagger.fsx")
    toy_parser.save("parser.fsx")


def test_a_killed_run_resumes_to_the_model_that_this_process_trained(toy, toy_tagger):
    arguments = [*TRAIN, "--epochs", 2, "-o", "new.fsx"]
    Path("new.fsx").write_text("old")
    # With so many epochs, it is sure to be running when it is killed.
    with subprocess.Popen([*COMMAND, *map(str, arguments), "--epochs", "100000"]) as process:
        while not list(Path().glob("new.fsx.resume/restart*")) and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert Path("new.fsx").read_text() == "old"
    result = in_new_process(*arguments, "--resume", env=os.environ | {"PYTHONHASHSEED": "7"})
    assert "kept the vectors" in result.stderr and "kept the restart" in result.stderr
    assert same_weights(fs.load("new.fsx"), toy_tagger)
    assert not Path("new.fsx.resume").exists()


def test_a_read_only_install_tags_standard_input_as_this_process_does(toy, toy_tagger):
    package = shutil.copytree(
        Path(fs.__file__).parent, "pyro_flowsyntax", ignore=shutil.ignore_patterns("__pycache__")
    )
    # Permissions do not bind root, but a file in the place of each cache folder does.
    for init in Path(package).rglob("__init__.py"):
        init.with_name("__pycache__").touch()
    homeless = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME"], os.devnull)
    text = "".join(" ".join(sentence) + "\n" for sentence in toy)
    result = in_new_process("tag", "tagger.fsx", "-", "--quiet", input=text, env=homeless)
    assert (result.returncode, result.stderr) == (0, "")
    Path("out.conllu").write_text(result.stdout)
    assert fs.Analyses(fs.read_corpus("out.conllu")).tags == toy_tagger.tag(toy).tags


def test_a_closed_pipe_ends_quietly():
    command = [*COMMAND, "tag", "--quiet", "tagger.fsx", *["toy.conllu"] * 20]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"# sent_id")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_help_does_not_import_torch():
    code = "import sys, pyro_flowsyntax.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_vectors_train_tag_parse_and_evaluate(run, toy, toy_parser):
    assert run("vectors", "toy.conllu", "--dimensions", 12, "-o", "toy.vec")[0] == 0
    assert (
        run(*TRAIN[:5], "--vectors", "toy.vec", "--restarts", 2, "--epochs", 2, "-o", "t")[0] == 0
    )
    assert run("train", "parser", "toy.conllu", "--tagger", "t", "--epochs", 1, "-o", "p")[0] == 0
    assert same_weights(fs.load("p"), toy_parser)
    assert run("tag", "t", "toy.conllu", "--confidence", "-o", "tagged.conllu")[0] == 0
    assert run("parse", "p", "toy.conllu", "-o", "parsed.conllu.gz")[0] == 0
    assert b"\troot\t" in gzip.decompress(Path("parsed.conllu.gz").read_bytes())
    tags = json.loads(run("evaluate", "tags", "toy.conllu", "tagged.conllu", "--json")[1])
    assert tags["words"] == sum(map(len, toy)) and tags["many_to_one"] > 80
    trees = json.loads(run("evaluate", "trees", "toy.conllu", "parsed.conllu.gz", "--json")[1])
    assert trees == fs.evaluate_trees(toy, toy_parser.parse(toy))
    assert "baseline: next word" in run("evaluate", "trees", "toy.conllu", "parsed.conllu.gz")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tag missing.fsx toy.conllu", "no such file"),
        ("tag toy.conllu toy.conllu", "not a flowsyntax model"),
        ("parse tagger.fsx toy.conllu", "is a tagger"),
        ("tag tagger.fsx toy.conllu -o toy.conllu", "would overwrite an input"),
        ("tag tagger.fsx toy.conllu --format xml", "xml"),
        ("tag tagger.fsx toy.conllu --encoding nonsense", "nonsense"),
        ("train tagger toy.conllu -o nowhere/m.fsx", "does not exist"),
        ("train tagger toy.conllu -o m.fsx --states many", "--states"),
        ("train tagger toy.conllu -o m.fsx --emission flat", "'flow', 'gaussian' or 'discrete'"),
        ("train tagger toy.conllu -o m.fsx --device cuda:99", "no GPU"),
        ("train tagger toy.conllu -o m.fsx --init parser.fsx", "needs a tagger"),
        ("train parser toy.conllu -o m.fsx --heads left", "'content' or 'function'"),
        ("train tagger toy.conllu", "--output"),
        ("train parser toy.conllu -o m.fsx --max-length 1", "--max-length must be"),
        ("train tagger toy.conllu -o m --emission gaussian --layers 2", "needs --emission flow,"),
        ("train tagger toy.conllu -o m.fsx --validate absent.txt", "no such file"),
        ("tag tagger.fsx toy.conllu --best 0", "1 to 1,000 analyses"),
        ("tag tagger.fsx toy.conllu --best 2 --split", "--best cannot be combined with --split"),
        ("evaluate tags toy.conllu toy.conllu --column xpos", "no tags in XPOS"),
        ("tag tagger.fsx toy.conllu --columns WORD", "--columns cannot take 'WORD'"),
        ("tag tagger.fsx toy.conllu --field a --format mrg", "not for --format mrg"),
        ("train tagger toy.conllu -o m --text-format text", "is for --text"),
        ("data get everything", "wsj-sample"),
    ],
)
def test_bad_input_gets_one_line_and_a_failing_status(run, arguments, message):
    status, output, errors = run(*arguments.split(), *["--quiet"] * ("data" not in arguments))
    assert status and not output
    assert errors.startswith("error: ") and errors.count("\n") == 1 and message in errors


def test_an_overlong_sentence_is_named_and_leaves_the_output_alone(run):
    Path("long.txt").write_text("the owl\n" + "the owl " * 201)
    Path("out.conllu").write_text("old")
    status, _, errors = run("parse", "parser.fsx", "long.txt", "-o", "out.conllu")
    assert status and "long.txt" in errors and "402 words" in errors
    assert Path("out.conllu").read_text() == "old"
    assert not run("parse", "parser.fsx", "long.txt", "-o", "out.conllu", "--split", "--viterbi")[0]
    assert [len(sentence) for sentence in fs.read_corpus("out.conllu")] == [2, 402]


def assert_valid(path):
    validator = [sys.executable, "-m", "udtools.cli", "--lang", "ud", "--level", "1", path]
    result = subprocess.run(validator, capture_output=True, encoding="utf-8")
    assert "*** PASSED ***" in result.stdout + result.stderr, result.stderr
    assert all(is_tree(sentence.heads) for sentence in fs.read_corpus(path))


def test_parsed_prose_passes_the_ud_validator(run):
    Path("prose.txt").write_text("The owl didn't see (a) fox, 5% of it. उल्लू उड़ा। ...\n", "utf-8")
    assert not run("parse", "parser.fsx", "prose.txt", "--format", "prose", "-o", "out.conllu")[0]
    assert_valid("out.conllu")


def test_the_whole_pipeline_runs_on_hindi(run, real_data):
    gold = real_data / "hi_pud-ud-test.conllu"
    small = "--states", 20, "--dimensions", 30, "--restarts", 1, "--epochs", 1
    assert not run("train", "parser", gold, *small, "-o", "hindi.fsx")[0]
    assert not run("parse", "hindi.fsx", gold, "-o", "out.conllu")[0]
    assert_valid("out.conllu")
    scores = json.loads(run("evaluate", "tags", gold, "out.conllu", "--json")[1])
    trees = json.loads(run("evaluate", "trees", gold, "out.conllu", "--json")[1])
    assert scores["many_to_one"] > 45
    # The shipped network has seen Hindi, so these floors say nothing of a new language.
    assert scores["upos_accuracy"] > 78 and trees["all"]["labelled"] > 55


@pytest.mark.parametrize("command", ["tag tagger.fsx", "parse parser.fsx"])
def test_best_writes_each_sentence_several_times(run, command):
    Path("prose.txt").write_text("The owl finds a fox. She hides, often.\n")
    assert not run(*command.split(), "prose.txt", "--format", "prose", "--best", 3, "-o", "out")[0]
    written = fs.read_corpus("out", format="conllu")
    expected = fs.load(command.split()[1]).top_k([written[0], written[3]], 3)
    assert [(s.xpos, s.heads) for s in written] == [(s.xpos, s.heads) for e in expected for s in e]
    ids = [line for line in Path("out").read_text().splitlines() if "sent_id" in line]
    assert len(set(ids)) == 6


def test_score_and_validate(run, toy, toy_parser):
    expected = toy_parser.score(toy)
    assert json.loads(run("score", "parser.fsx", "toy.conllu", "--json")[1]) == expected
    assert f"{expected['per_word']:.3f} per word" in run("score", "parser.fsx", "toy.conllu")[1]
    again = "train parser toy.conllu --tagger tagger.fsx --validate toy.conllu -o p"
    assert f"epoch 1: held-out log-likelihood {expected['per_word']:.3f}" in run(*again.split())[2]


def test_word_order_and_a_pretrained_file(run, toy):
    assert not run("vectors", "toy.conllu", "--dimensions", 20, "--seed", 1, "-o", "toy.vec")[0]
    options = (
        "--pretrained",
        "toy.vec",
        "--word-order",
        "verb-object",
        "--word-order",
        "prepositions",
        "--epochs",
        0,
        "-o",
        "p",
    )
    status, _, errors = run("train", "parser", *TRAIN[2:], *options)
    assert not status and "give a parser the facts with --word-order" in errors
    parser = fs.load("p")
    assert parser.word_order[:2] == ["verb-object", "prepositions"]
    assert (
        parser.word_vectors().vectors.tolist()
        != fs.load("tagger.fsx").word_vectors().vectors.tolist()
    )
    assert "would overwrite" in run(*TRAIN, "--pretrained", "toy.vec", "-o", "toy.vec")[2]
    assert "would overwrite" in run(*TRAIN, "--pretrained", ".", "-o", "toy.vec")[2]

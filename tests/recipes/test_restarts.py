import joblib
import psutil
import pytest
import torch
from helpers import CLASSES_ONLY, TOY, same_weights

import pyro_flowsyntax as fs
from pyro_flowsyntax.recipes import tag_start
from pyro_flowsyntax.vectors import training


def watch_starts(monkeypatch, errors):
    """Collects the vectors that each start sees. The nth start raises `errors[n]`, if given."""
    start, seen = tag_start.start_tagger, []

    def watched(data, *arguments):
        seen.append(data.values)
        if len(seen) in errors:
            raise errors[len(seen)]
        return start(data, *arguments)

    monkeypatch.setattr(tag_start, "start_tagger", watched)
    return seen


def test_two_jobs_choose_the_serial_model(toy, toy_vectors, toy_tagger):
    assert same_weights(fs.train_tagger(toy, vectors=toy_vectors, jobs=2, **TOY), toy_tagger)


def test_a_dask_cluster_chooses_the_serial_model(toy, toy_vectors, toy_tagger):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **settings) as cluster:
        address = cluster.scheduler_address
        tagger = fs.train_tagger(toy, vectors=toy_vectors, scheduler=address, **TOY)
        assert cluster.scheduler.n_tasks >= TOY["restarts"]
        children = psutil.Process(cluster.workers[0].pid).children()
        assert sum("popen_loky" in " ".join(child.cmdline()) for child in children) == 2
    assert same_weights(tagger, toy_tagger) and same_weights(tagger.ud_tagger, toy_tagger.ud_tagger)
    assert tagger.history == toy_tagger.history


def test_training_runs_in_a_worker_process(toy, toy_vectors, toy_tagger):
    job = joblib.delayed(fs.train_tagger)(toy, vectors=toy_vectors, jobs=2, **TOY)
    [tagger] = joblib.Parallel(2)([job])
    assert tagger.tag(toy).tags == toy_tagger.tag(toy).tags


@pytest.mark.parametrize("broken", [2, 4], ids=["in the start", "in the refit"])
def test_resuming_keeps_vectors_and_finished_restarts(
    toy, toy_tagger, tmp_path, monkeypatch, broken
):
    calls = watch_starts(monkeypatch, {broken: KeyboardInterrupt()})
    settings = CLASSES_ONLY | {"dimensions": 12, "checkpoints": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        fs.train_tagger(toy, **settings)
    with monkeypatch.context() as patch:
        patch.delattr(training, "train_vectors")
        assert same_weights(fs.train_tagger(toy, resume=True, **settings), toy_tagger)
    assert len(calls) == 5, "two starts, two refits and the broken one"
    fs.train_tagger(toy[1:], resume=True, **settings)
    assert len(calls) == 9, "the checkpoints of another corpus must not be used"


def test_a_failed_restart_leaves_the_others(toy, toy_vectors, monkeypatch, capsys):
    watch_starts(monkeypatch, {1: fs.TrainingError("the likelihood became nan")})
    tagger = fs.train_tagger(toy, vectors=toy_vectors, **CLASSES_ONLY | {"progress": True})
    assert len(tagger.history["restarts"]) == 1
    assert "restart 1 stopped: the likelihood became nan" in capsys.readouterr().err


def test_the_refit_starts_on_the_latent_vectors_and_keeps_the_flow(toy, toy_vectors, monkeypatch):
    before = fs.train_tagger(toy, vectors=toy_vectors, stages=fs.stages.TAGGER[:3], **TOY)
    seen = watch_starts(monkeypatch, {})
    after = fs.train_tagger(toy, vectors=toy_vectors, **CLASSES_ONLY)
    assert after.history.keys() - before.history.keys() == {"refit"}
    assert not same_weights(before, after)
    assert not torch.allclose(seen[0], seen[-1])
    for tagger in before, after:
        torch.testing.assert_close(tagger.model.latent(seen[0]), seen[-1])


@pytest.mark.parametrize(
    "options", [{"emission": "gaussian"}, {"learn_variance": True}, {"epochs": 0}]
)
def test_no_refit_without_a_trained_flow_or_over_a_learned_variance(toy, toy_vectors, options):
    assert (
        "refit" not in fs.train_tagger(toy, vectors=toy_vectors, **CLASSES_ONLY | options).history
    )


def test_a_failed_refit_keeps_the_model_from_svi(toy, toy_vectors, monkeypatch, capsys):
    expected = fs.train_tagger(toy, vectors=toy_vectors, stages=fs.stages.TAGGER[:3], **TOY)
    refits = range(TOY["restarts"] + 1, 2 * TOY["restarts"] + 1)
    watch_starts(monkeypatch, dict.fromkeys(refits, fs.TrainingError("most states merged")))
    tagger = fs.train_tagger(toy, vectors=toy_vectors, **CLASSES_ONLY | {"progress": True})
    assert same_weights(tagger, expected)
    assert "keeping the tags from SVI" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:the pre-trained")
def test_resuming_does_not_keep_vectors_from_a_changed_file(toy, tmp_path, capsys):
    path = tmp_path / "vectors.txt"
    settings = CLASSES_ONLY | {"dimensions": 8, "epochs": 0, "progress": True, "resume": True}
    for content, kept in ("owl 1 2\n", False), (None, True), ("fox 1 2.5\n", False):
        if content:
            path.write_text(content)
        fs.train_tagger(toy[:60], pretrained=path, checkpoints=tmp_path / "kept", **settings)
        assert ("kept the vectors" in capsys.readouterr().err) == kept

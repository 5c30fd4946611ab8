import joblib
import pytest
from helpers import TOY, same_weights

import pyro_flowsyntax as fs
from pyro_flowsyntax.pipeline import tagging
from pyro_flowsyntax.vectors import training


def test_two_jobs_choose_the_serial_model(toy, toy_vectors, toy_tagger):
    assert same_weights(fs.train_tagger(toy, vectors=toy_vectors, jobs=2, **TOY), toy_tagger)


def test_a_dask_cluster_chooses_the_serial_model(toy, toy_vectors, toy_tagger):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **settings) as cluster:
        address = cluster.scheduler_address
        tagger = fs.train_tagger(toy, vectors=toy_vectors, scheduler=address, **TOY)
        assert cluster.scheduler.n_tasks >= TOY["restarts"]
    assert same_weights(tagger, toy_tagger)
    assert tagger.history == toy_tagger.history


def test_training_runs_in_a_worker_process(toy, toy_vectors, toy_tagger):
    job = joblib.delayed(fs.train_tagger)(toy, vectors=toy_vectors, jobs=2, **TOY)
    [tagger] = joblib.Parallel(2)([job])
    assert tagger.tag(toy).tags == toy_tagger.tag(toy).tags


def test_resuming_keeps_vectors_and_finished_restarts(toy, toy_tagger, tmp_path, monkeypatch):
    start, calls = tagging.start_tagger, []

    def interrupted_once(*arguments):
        calls.append(None)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return start(*arguments)

    monkeypatch.setattr(tagging, "start_tagger", interrupted_once)
    settings = TOY | {"dimensions": 12, "checkpoints": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        fs.train_tagger(toy, **settings)
    with monkeypatch.context() as patch:
        patch.delattr(training, "train_vectors")
        assert same_weights(fs.train_tagger(toy, resume=True, **settings), toy_tagger)
    assert len(calls) == 3
    fs.train_tagger(toy[1:], resume=True, **settings)
    assert len(calls) == 5, "the checkpoints of another corpus must not be used"


def test_a_failed_restart_leaves_the_others(toy, toy_vectors, monkeypatch, capsys):
    start, calls = tagging.start_tagger, []

    def failing_once(*arguments):
        calls.append(None)
        if len(calls) == 1:
            raise fs.TrainingError("the likelihood became nan")
        return start(*arguments)

    monkeypatch.setattr(tagging, "start_tagger", failing_once)
    tagger = fs.train_tagger(toy, vectors=toy_vectors, **TOY | {"progress": True})
    assert len(tagger.history["restarts"]) == 1
    assert "restart 1 stopped: the likelihood became nan" in capsys.readouterr().err

"""Broken runs: interrupted SVI, and lost workers, schedulers and parents."""

import logging.handlers
import os
import subprocess
import sys
import time
from concurrent.futures import CancelledError
from pathlib import Path

import psutil
import pytest
import torch
from helpers import CLASSES_ONLY, TOY, same_weights

import pyro_flowsyntax as fs
from pyro_flowsyntax.parallel import cluster
from pyro_flowsyntax.parallel.processes import LostWorker, in_processes
from pyro_flowsyntax.parallel.sharing import on_machines, using
from pyro_flowsyntax.recipes import tag_start
from pyro_flowsyntax.training.svi import Loop

distributed = pytest.importorskip("distributed")


@pytest.mark.parametrize("kind", ["tagger", "parser", "arrays"])
def test_svi_goes_on_from_its_last_epoch(kind, toy, toy_vectors, toy_tagger, tmp_path, monkeypatch):
    train, corpus, options = fs.train_tagger, toy[:100], CLASSES_ONLY | {"vectors": toy_vectors}
    if kind == "parser":
        train, options = fs.train_parser, {"tagger": toy_tagger, "progress": False}
    if kind == "arrays":
        corpus, options = [5 + torch.tensor(toy_vectors[list(s)]) for s in corpus], TOY
    options = options | {"epochs": 3, "validate": corpus[:5]}
    unbroken, epoch, begun = train(corpus, **options), Loop.epoch, []

    def watched(loop):
        begun.append(loop.done)
        if begun == [0, 1, 2]:
            raise KeyboardInterrupt
        return epoch(loop)

    monkeypatch.setattr(Loop, "epoch", watched)
    options |= {"checkpoints": tmp_path, "resume": True}
    with pytest.raises(KeyboardInterrupt):
        train(corpus, **options)
    for _ in range(2):  # The second time, every epoch is done.
        resumed = train(corpus, **options)
        assert begun == [0, 1, 2, 2]
        assert same_weights(resumed, unbroken) and resumed.history == unbroken.history
    train(corpus, **options | {"learning_rate": 0.001})
    assert begun[4:] == [0, 1, 2], "epochs with other settings must not be used"


def local(workers, threads=1):
    settings = {"threads_per_worker": threads, "dashboard_address": None, "host": "127.0.0.1"}
    return distributed.LocalCluster(n_workers=workers, **settings)


def test_one_worker_does_the_work_and_redoes_what_it_lost(tmp_path):
    def task(item):
        if item == 1 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return item, os.getpid()

    with local(1) as machines:
        done = dict(cluster.on_cluster(machines.scheduler_address, task, range(3)))
    assert done.keys() == {0, 1, 2} and os.getpid() not in done.values()
    assert (tmp_path / "died").exists()


def test_an_error_in_a_task_or_its_items_is_not_a_lost_cluster(tmp_path):
    def fail(kind):
        raise kind("the task's own")

    absent = tmp_path / "absent"
    with local(1) as machines:
        address = machines.scheduler_address
        for kind in OSError, ConnectionError, TimeoutError, CancelledError, fs.InputError:
            with pytest.raises(kind, match="the task's own") as caught:
                list(cluster.on_cluster(address, fail, [kind]))
            assert caught.traceback[-1].name == "fail"
        with pytest.raises(FileNotFoundError, match="absent"):
            list(cluster.on_cluster(address, len, map(Path.read_text, [absent])))


def test_a_worker_with_two_threads_runs_two_models_at_once_in_two_processes(tmp_path):
    def meet(name):
        """Wait until the other task has begun."""
        (tmp_path / name).touch()
        deadline = time.monotonic() + 60
        while len(list(tmp_path.iterdir())) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        return len(list(tmp_path.iterdir())), os.getpid()

    with local(1, threads=2) as machines, using(scheduler=machines.scheduler_address):
        begun, pids = zip(*on_machines(meet, "ab", uses_pyro=True), strict=True)
        processes = [psutil.Process(pid) for pid in pids]
    assert begun == (2, 2) and len(set(pids)) == 2
    alive = psutil.wait_procs(processes, timeout=5)[1]
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_worker_with_two_threads_outlives_a_failed_or_killed_task(tmp_path):
    with local(1, threads=2) as machines, using(scheduler=machines.scheduler_address):
        with pytest.raises(FileNotFoundError, match="absent"):
            list(on_machines(Path.read_text, [tmp_path / "absent"], uses_pyro=True))
        with pytest.raises(fs.TrainingError, match="killed.*fewer threads"):
            list(on_machines(os._exit, [1], uses_pyro=True))
        assert list(on_machines(abs, range(-6, 0), uses_pyro=True)) == [6, 5, 4, 3, 2, 1]


def test_a_cluster_without_workers_is_given_up(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.3)
    with local(0) as machines, pytest.raises(fs.TrainingError, match="no workers"):
        list(cluster.on_cluster(machines.scheduler_address, abs, [1]))


def test_a_killed_scheduler_gives_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "TIMEOUT", 2)
    script = """
import distributed, time
machines = distributed.LocalCluster(1, processes=False, protocol="tcp", host="127.0.0.1",
                                    dashboard_address=None, threads_per_worker=2)
print(machines.scheduler_address, flush=True)
time.sleep(100)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as machines:
        try:
            address = machines.stdout.readline().decode().strip()
            results = cluster.on_cluster(address, time.sleep, [0, 100])
            next(results)
        finally:
            machines.kill()
    logged = logging.handlers.BufferingHandler(99)
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [logged])
    with pytest.raises(fs.TrainingError, match="lost the Dask scheduler.*resume"):
        next(results)
    assert not any(record.exc_info for record in logged.buffer)


def test_the_refit_is_not_passed_over_for_a_lost_worker(toy, toy_vectors, monkeypatch):
    def fit(*_):
        raise LostWorker("lost")

    monkeypatch.setattr(tag_start.Refit, "_fit", fit)
    with pytest.raises(fs.TrainingError, match="lost"):
        fs.train_tagger(toy, vectors=toy_vectors, **TOY)


def test_a_killed_job_gives_a_clear_error():
    with pytest.raises(fs.TrainingError, match="killed, perhaps for lack of memory.*fewer `jobs`"):
        list(in_processes(2, os._exit, [1, 1]))
    assert sorted(in_processes(2, abs, [-1, -2])) == [1, 2]


def test_the_workers_of_a_killed_run_end(tmp_path):
    script = """
import os, time
from pyro_flowsyntax.parallel.processes import in_processes
parent = os.getpid()
def task(_):
    os.getppid = lambda: parent  # as on Windows, even when the parent is dead
    open(str(os.getpid()), "w").close()
    time.sleep(100)
list(in_processes(2, task, [0, 1]))
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as parent:
        while len(files := list(Path(tmp_path).iterdir())) < 2 and parent.poll() is None:
            time.sleep(0.05)
        workers = [psutil.Process(int(file.name)) for file in files]
        parent.kill()
    alive = psutil.wait_procs(workers, timeout=5)[1]
    assert len(workers) == 2 and all(p.status() == psutil.STATUS_ZOMBIE for p in alive)

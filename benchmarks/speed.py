"""Times the fast paths beside their plain counterparts, on idle cores.

FLOWSYNTAX_TEST_DATA=FOLDER python benchmarks/speed.py
"""

import copy
import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import corpora
import numpy as np
import torch
from hmmlearn.hmm import GaussianHMM

import pyro_flowsyntax as fs
from pyro_flowsyntax.structs import tree
from pyro_flowsyntax.structs.semiring import LOG
from pyro_flowsyntax.training.em import e_step, m_step
from pyro_flowsyntax.training.isolation import isolated
from pyro_flowsyntax.training.svi import Loop, Schedule


def seconds(work: Callable[[], object], repeats: int) -> float:
    """The median; with three repeats or more, compilation drops out of it."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def compare(work: str, ours: float, other: str, theirs: float) -> None:
    print(f"| {work} | {ours:.2f} s | {other}: {theirs:.1f} s | {theirs / ours:.0f}× |", flush=True)


def tagger_speed() -> None:
    corpus = corpora.read(corpora.WSJ)
    vectors = corpora.vectors("wsj", "combined", corpora.SEEDS[0])
    settings = {"emission": "gaussian", "epochs": 0, "restarts": 1, "progress": False}
    tagger = fs.train_tagger(corpus, vectors=vectors, **settings)
    model, data = tagger.model, tagger.encoder.encode(corpus)

    def epoch(explicit: bool) -> None:
        prior, gaussian = copy.deepcopy((model.prior, model.emission))
        flow = fs.TagModel(prior, fs.FlowEmission(gaussian, fs.nice(100, 4)))
        with isolated(0):
            Loop(flow, data, Schedule(epochs=1, learning_rate=0.001, explicit=explicit)).epoch()

    print("| work | ours | beside | ratio |\n| --- | --- | --- | --- |")
    fast, slow = seconds(lambda: epoch(False), 3), seconds(lambda: epoch(True), 1)
    compare("an SVI epoch, 4 layers, batches of 32", fast, "`TraceEnum_ELBO`", slow)

    x, lengths = data.values[data.rows].double().numpy(), data.lengths.numpy()
    peer = GaussianHMM(45, "diag", n_iter=1, params="stm", init_params="", implementation="scaling")
    peer.startprob_, peer.transmat_ = (
        t.detach().double().softmax(-1).numpy() for t in model.tables()
    )
    peer.means_ = model.emission.mean.detach().double().numpy()
    peer.covars_ = model.emission.variance.double().numpy()
    agreement = (peer.predict(x, lengths) == tagger.states(data).numpy()).mean()
    fast, slow = (
        seconds(lambda: tagger.states(data), 5),
        seconds(lambda: peer.predict(x, lengths), 3),
    )
    compare(f"decoding ({agreement:.2%} the same tags)", fast, "hmmlearn", slow)
    fast = seconds(lambda: m_step(model, data, e_step(model, data)), 7)
    compare(
        "an exact Gaussian EM iteration", fast, "hmmlearn", seconds(lambda: peer.fit(x, lengths), 3)
    )


def inside_speed(words: int, plain: bool) -> tuple[float, float]:
    """Milliseconds, and the megabytes by which the process's peak grows."""
    torch.manual_seed(0)
    shapes = (1, 1, 45), (1, 1, 45, 2, 2, 2), (1, 1, 45, 2, 1, 45), (32, words, 45)
    tables = [torch.randn(shape).log_softmax(-1).requires_grad_() for shape in shapes]

    def step(size: int = words) -> None:
        scores, lengths = (
            fs.TreePotentials(*tables[:3], tables[3][:, :size]),
            torch.full([32], size),
        )
        total = (
            tree.inside(scores, lengths, LOG)[0] if plain else tree.log_partition(scores, lengths)
        )
        total.sum().backward()

    step(2)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    taken = seconds(step, (3 if words < 40 else 1) if plain else max(3, 400 // words))
    return 1000 * taken, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def parser_speed() -> None:
    print("\n| words | ours | plain torch | ratio |\n| --- | --- | --- | --- |")
    # A peak never falls, so each measurement has a process of its own.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__"])
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for words in 10, 20, 40, 80:
            ours, plain = (pool.submit(inside_speed, words, p).result() for p in (False, True))
            cells = (f"{time:,.0f} ms, {memory:,.0f} MB" for time, memory in (ours, plain))
            print(f"| {words} | {' | '.join(cells)} | {plain[0] / ours[0]:.0f}× |", flush=True)


if __name__ == "__main__":
    parser_speed()
    print()
    tagger_speed()

"""Times the fast paths beside their plain counterparts, on idle cores.

    FLOWSYNTAX_TEST_DATA=FOLDER python benchmarks/speed.py [--explicit]

--explicit adds the slow comparisons, with `TraceEnum_ELBO` and with plain torch.
"""

import argparse
import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import corpora
import internals
import numpy as np
import torch
from hmmlearn.hmm import GaussianHMM
from tables import SEEDS
from torch import Tensor

import pyro_flowsyntax as fs
from pyro_flowsyntax.structs import candidates, tree
from pyro_flowsyntax.structs.semiring import LOG
from pyro_flowsyntax.training.data import Dataset
from pyro_flowsyntax.training.em import count_shard, e_step, m_step
from pyro_flowsyntax.training.isolation import isolated

STATES = 45


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    """Return the median time of `work()`. With three repeats or more, compilation drops out."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_headings(*headings: str) -> None:
    print()
    print_row(*headings)
    print_row(*["---"] * len(headings))


def print_comparison(work: str, ours: float, other_name: str, other: float) -> None:
    print_row(work, f"{ours:.3f} s", f"{other_name}: {other:.2f} s", f"{other / ours:.1f}×")


def tagger_table(with_explicit: bool) -> None:
    """Print the times of training and of tagging on the WSJ sample."""
    corpus = [list(sentence) for sentence in corpora.training_corpus("wsj")]
    word_types = dict.fromkeys(word for sentence in corpus for word in sentence)
    vectors = corpora.vectors("wsj", SEEDS[0]).vectors_for_all(word_types)
    after_em = partial(
        fs.train_tagger, corpus, vectors=vectors, epochs=0, restarts=1, progress=False
    )
    print_headings("work", "ours", "beside", "ratio")

    flow_tagger = after_em(emission="flow", layers=4)
    work = "an SVI epoch, 4 layers, batches of 32"
    ours = svi_epoch_seconds(flow_tagger, corpus, epochs=7, explicit=False)
    if with_explicit:
        explicit = svi_epoch_seconds(flow_tagger, corpus, epochs=1, explicit=True)
        print_comparison(work, ours, "`TraceEnum_ELBO`", explicit)
    else:
        print_row(work, f"{ours:.3f} s", "", "")

    compare_with_hmmlearn(after_em(emission="gaussian"), corpus)


def svi_epoch_seconds(
    tagger: fs.Tagger, corpus: list[list[str]], epochs: int, explicit: bool
) -> float:
    """Continue training the tagger, and return the median time of an epoch."""
    clock_readings = []

    def start_clock(run: object) -> object:
        clock_readings.append(time.perf_counter())
        return run

    def after_epoch(epoch: int, tagger_so_far: fs.Tagger) -> None:
        clock_readings.append(time.perf_counter())

    build = fs.stages.TAGGER[0]
    svi = fs.stages.SVI(epochs=epochs, learning_rate=0.001, batch_size=32, noise=0)
    fs.train_tagger(
        corpus,
        init=tagger,
        stages=[build, start_clock, svi],
        explicit=explicit,
        callback=after_epoch,
        progress=False,
    )
    return float(np.median(np.diff(clock_readings)))


def compare_with_hmmlearn(tagger: fs.Tagger, corpus: list[list[str]]) -> None:
    """Print the times of decoding and of EM, for a Gaussian HMM and for hmmlearn's copy of it."""
    tagger.ud_tagger = None  # hmmlearn gives only the classes.
    vectors = tagger.word_vectors()
    word_ids = np.array([vectors.key_to_index[word] for sentence in corpus for word in sentence])
    lengths = np.array([len(sentence) for sentence in corpus])
    x = vectors.vectors[word_ids].astype(np.float64)
    peer = copy_to_hmmlearn(tagger.model)

    our_states = [int(tag) for tags in tagger.tag(corpus).tags for tag in tags]
    agreement = np.mean(peer.predict(x, lengths) == our_states)
    theirs = median_seconds(lambda: peer.predict(x, lengths), 3)
    ours = median_seconds(lambda: tagger.tag(corpus).tags, 7)
    work = f"`tagger.tag`, words in, tags out ({agreement:.2%} the same)"
    print_comparison(work, ours, "hmmlearn", theirs)

    theirs = median_seconds(lambda: peer.fit(x, lengths), 3)
    ours = em_iteration_seconds(tagger.model, vectors.vectors, word_ids, lengths)
    print_comparison("an exact Gaussian EM iteration", ours, "hmmlearn", theirs)


def copy_to_hmmlearn(model: fs.TagModel) -> GaussianHMM:
    """Return the same HMM in hmmlearn, set to do one iteration of EM when it is fitted."""
    peer = GaussianHMM(
        STATES, "diag", n_iter=1, params="stm", init_params="", implementation="scaling"
    )
    initial, transition = model.tables()
    peer.startprob_ = initial.detach().double().softmax(-1).numpy()
    peer.transmat_ = transition.detach().double().softmax(-1).numpy()
    peer.means_ = model.emission.mean.detach().double().numpy()
    peer.covars_ = model.emission.variance.double().numpy()
    return peer


def em_iteration_seconds(
    model: fs.TagModel, vectors: np.ndarray, word_ids: np.ndarray, lengths: np.ndarray
) -> float:
    """Return the time of one iteration of our EM."""
    data = Dataset(torch.tensor(vectors), torch.tensor(word_ids), torch.tensor(lengths))
    with isolated(0):
        return median_seconds(lambda: m_step(model, data, e_step(model, data)), 15)


def inner_loop_table() -> None:
    """Print the rates of the inner loops on one core, beside that of a large matrix product."""
    print_headings("loop", "GFLOP", "GFLOP/s", "of the peak")
    with internals.one_thread(), isolated(0):
        forward_backward_rate(np.float64)
        forward_backward_rate(np.float32)
        tree_marginals_rate()


def forward_backward_rate(dtype: type) -> None:
    """Print the rate of forward-backward, on random words in sentences of the WSJ's lengths."""
    generator = np.random.default_rng(0)
    vocabulary_size = 12_000
    padded_states = 48  # The kernel works on a multiple of the processor's vector width.
    lengths = np.array([len(sentence) for sentence in corpora.training_corpus("wsj")])
    word_ids = generator.zipf(1.3, lengths.sum()) % vocabulary_size
    shapes = [(padded_states,), (padded_states, padded_states), (vocabulary_size, padded_states)]
    tables = [generator.random(shape, dtype) / padded_states for shape in shapes]
    operations = 6 * STATES**2 * lengths.sum()
    work = partial(count_shard, tables, (word_ids, lengths))
    print_rate(f"forward-backward, {dtype.__name__}", operations, work, dtype)


def tree_marginals_rate() -> None:
    """Print the rate of inside-outside, on sentences whose words have few candidate tags."""
    sentences = 200
    words = 25
    candidate_tags = 5
    root, decision, attachment, emission = random_dmv_tables(sentences, words)
    emission[..., candidate_tags:] = -torch.inf
    potentials = fs.TreePotentials(root, decision, attachment, emission)
    operations = sentences * 4 * words**3 * candidate_tags**2
    work = partial(candidates.marginals, potentials, torch.full([sentences], words))
    name = f"trees: {sentences} × {words} words × {candidate_tags} tags"
    print_rate(name, operations, work, np.float64)


def print_rate(name: str, operations: float, work: Callable[[], object], dtype: type) -> None:
    """Print how many floating-point operations a second `work()` does, beside the core's peak."""
    size = 1500
    square = np.ones((size, size), dtype)
    peak = 2 * size**3 / median_seconds(lambda: square @ square, 5)
    rate = operations / median_seconds(work, 5)
    share = f"{rate / peak:.0%} of {peak / 1e9:.0f}"
    print_row(name, f"{operations / 1e9:.2f}", f"{rate / 1e9:.1f}", share)


def random_dmv_tables(sentences: int, words: int) -> list[Tensor]:
    """Return random log-probabilities of roots, decisions, attachments and emissions."""
    shapes = [
        (1, 1, STATES),
        (1, 1, STATES, 2, 2, 2),
        (1, 1, STATES, 2, 1, STATES),
        (sentences, words, STATES),
    ]
    return [torch.randn(shape).log_softmax(-1) for shape in shapes]


def parser_table() -> None:
    """Print the cost of the DMV's loss and gradient, by the compiled kernel and by plain torch."""
    print_headings("words", "ours", "plain torch", "ratio")
    # A process's peak memory never falls, so each measurement has a process of its own.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__"])
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for words in 10, 20, 40, 80:
            our_time, our_memory = pool.submit(inside_cost, words, compiled=True).result()
            plain_time, plain_memory = pool.submit(inside_cost, words, compiled=False).result()
            print_row(
                words,
                f"{our_time:,.0f} ms, {our_memory:,.0f} MB",
                f"{plain_time:,.0f} ms, {plain_memory:,.0f} MB",
                f"{plain_time / our_time:.0f}×",
            )


def inside_cost(words: int, compiled: bool) -> tuple[float, float]:
    """Return the milliseconds for 32 sentences, and the megabytes by which peak memory grows."""
    torch.manual_seed(0)
    sentences = 32
    tables = [table.requires_grad_() for table in random_dmv_tables(sentences, words)]
    root, decision, attachment, emission = tables

    def loss_and_gradient(length: int) -> None:
        potentials = fs.TreePotentials(root, decision, attachment, emission[:, :length])
        lengths = torch.full([sentences], length)
        log_partition(potentials, lengths, compiled).sum().backward()

    if compiled:
        repeats = max(3, 400 // words)
    elif words < 40:
        repeats = 3
    else:
        repeats = 1
    loss_and_gradient(2)  # This loads the kernels.
    peak_before = peak_megabytes()
    seconds = median_seconds(partial(loss_and_gradient, words), repeats)
    return 1000 * seconds, peak_megabytes() - peak_before


def log_partition(potentials: fs.TreePotentials, lengths: Tensor, compiled: bool) -> Tensor:
    """Return the log of each sentence's sum over trees, by one of the two implementations."""
    if compiled:
        return tree.log_partition(potentials, lengths)
    return tree.inside(potentials, lengths, LOG)[0]


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--explicit", action="store_true", help="add the slow comparisons")
    arguments = parser.parse_args()
    tagger_table(with_explicit=arguments.explicit)
    inner_loop_table()
    if arguments.explicit:
        parser_table()


if __name__ == "__main__":
    main()

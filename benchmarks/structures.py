"""Measures the PCFG and the second-order chain; docs/structures.md has the method.

python benchmarks/structures.py pcfg [SEED]...
python benchmarks/structures.py second-order [SEED]...
python benchmarks/structures.py speed
"""

import sys
import time
import zipfile
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from statistics import mean, stdev

import corpora
import torch
from gensim.models import KeyedVectors
from nltk import Tree
from pyro.nn import PyroModule

import pyro_flowsyntax as fs

TAGS = 45
DIMENSIONS = 100
PCFG_TRAINING = {"epochs": 3, "batch_size": 16, "learning_rate": 0.03}
LONGEST_TRAINED = 15
LONGEST_TESTED = 40
NOT_WORDS = {"-NONE-", ",", ".", ":", "``", "''", "-LRB-", "-RRB-", "$", "#"}

Scores = dict[str, float]


def split(items: Sequence) -> tuple[list, list]:
    """Return the items to train on, and every fifth one, which is held out."""
    return [item for index, item in enumerate(items) if index % 5], list(items[::5])


@cache
def vectors() -> KeyedVectors:
    """Return the vectors of the sample's words, which were trained with the extra text."""
    trained = corpora.vectors("wsj", seed=3, kind="fasttext")
    words = {word for sentence in corpora.training_corpus("wsj") for word in sentence}
    words |= {word.lower() for word in words}
    return trained.vectors_for_all([word for word in trained.index_to_key if word in words])


def train(sentences: list, prior: Callable[[], PyroModule], seed: int, **options) -> fs.Tagger:
    torch.manual_seed(seed)
    emission = fs.FlowEmission(fs.GaussianEmission(TAGS, DIMENSIONS), fs.nice(DIMENSIONS, 4))
    model = fs.TagModel(prior(), emission)
    settings = {"seed": seed, "restarts": 1, "jobs": 1, "progress": False}
    return fs.train_tagger(sentences, model=model, vectors=vectors(), **settings, **options)


def print_table(rows: dict[str, list[Scores]]) -> None:
    """Print each score's mean and standard deviation over the seeds."""
    columns = list(dict.fromkeys(name for runs in rows.values() for name in runs[0]))
    print("| |", " | ".join(columns), "|")
    print("| --- " * (len(columns) + 1) + "|")
    for label, runs in rows.items():
        cells = []
        for column in columns:
            values = [run[column] for run in runs if column in run]
            digits = 2 if "likelihood" in column else 1
            cell = f"{mean(values):.{digits}f}" if values else ""
            cells.append(f"{cell} ±{stdev(values):.{digits}f}" if len(values) > 1 else cell)
        print(f"| {label} |", " | ".join(cells), "|", flush=True)


def read_trees() -> list[Tree]:
    trees = []
    with zipfile.ZipFile(corpora.data_folder() / "treebank.zip") as archive:
        for name in sorted(archive.namelist()):
            if name.endswith(".mrg"):
                trees.extend(Tree.fromstring(f"(FILE {archive.read(name).decode()})"))
    return trees


def words_of(tree: Tree) -> list[str]:
    return [word for word, tag in tree.pos() if tag not in NOT_WORDS]


def crossing_spans_banned(tree: Tree, size: int) -> torch.Tensor:
    """Return scores [T first word, T last word, 1]: -inf for a span that crosses a gold phrase."""
    scores = torch.zeros(size, size, 1)

    def visit(phrase: Tree, start: int) -> None:
        end = start + len(words_of(phrase))
        if end - start > 1:
            scores[:start, start : end - 1] = scores[start + 1 : end, end:] = -torch.inf
            for child in phrase:
                visit(child, start)
                start += len(words_of(child))

    visit(tree, 0)
    return scores


def learn_brackets(tagger: fs.Tagger, trees: list[Tree]) -> None:
    """Train the grammar alone, on the trees that agree with the gold brackets."""
    optimiser = torch.optim.Adam(tagger.model.prior.parameters(), PCFG_TRAINING["learning_rate"])
    for _ in range(PCFG_TRAINING["epochs"]):
        for indices in torch.randperm(len(trees)).split(PCFG_TRAINING["batch_size"]):
            batch = [trees[index] for index in indices]
            x, lengths, _ = tagger.encode([words_of(tree) for tree in batch])
            spans = torch.stack([crossing_spans_banned(tree, x.size(1)) for tree in batch])
            agreeing = tagger.model.posterior(x, lengths).reweight(fs.Potentials(spans=spans))
            optimiser.zero_grad()
            (-agreeing.log_partition.sum()).backward()
            optimiser.step()


def pcfg(seeds: Iterable[int]) -> None:
    training, test = split(read_trees())
    training = [tree for tree in training if 0 < len(words_of(tree)) <= LONGEST_TRAINED]
    test = [tree for tree in test if 0 < len(words_of(tree)) <= LONGEST_TESTED]
    training_words, test_words = list(map(words_of, training)), list(map(words_of, test))
    print(f"{len(training)} sentences to train on, and {len(test)} to test on")
    rows: dict[str, list[Scores]] = {}

    def record(label: str, tagger: fs.Tagger, has_likelihood: bool = True) -> None:
        z = tagger.structures(test_words, minimum_risk=True)
        scores = fs.evaluate_brackets(test, list(map(fs.PCFG.tree, test_words, z)))
        for baseline in "right_branching", "left_branching":
            rows[baseline] = [{length: each[baseline] for length, each in scores.items()}]
        run = {length: each["f1"] for length, each in scores.items()}
        if has_likelihood:
            short = [words for words in test_words if len(words) <= LONGEST_TRAINED]
            run["log-likelihood"] = tagger.score(short)["per_word"]
        rows.setdefault(label, []).append(run)
        print(label, run, file=sys.stderr, flush=True)

    def unbiased() -> fs.PCFGPrior:
        return fs.PCFGPrior(TAGS, branching=None)

    for seed in seeds:
        record("PCFG", train(training_words, lambda: fs.PCFGPrior(TAGS), seed, **PCFG_TRAINING))
        record("PCFG, branching=None", train(training_words, unbiased, seed, **PCFG_TRAINING))
        taught = train(training_words, unbiased, seed, epochs=0)
        learn_brackets(taught, training)
        record("PCFG, given the gold brackets", taught, has_likelihood=False)
    print_table(rows)


def second_order(seeds: Iterable[int]) -> None:
    training, test = split(corpora.training_corpus("wsj"))
    rows: dict[str, list[Scores]] = {}
    for seed in seeds:
        for prior in fs.MarkovPrior, fs.SecondOrderPrior:
            start = time.process_time()
            tagger = train(training, lambda: prior(TAGS), seed)  # noqa: B023
            seconds = time.process_time() - start
            scores = fs.evaluate_tags(test, tagger.tag(test), column="xpos")
            run = {name: scores[name] for name in ("many_to_one", "v_measure")}
            run |= {"log-likelihood": tagger.score(test)["per_word"], "seconds": seconds}
            rows.setdefault(prior.__name__, []).append(run)
            print(prior.__name__, run, file=sys.stderr, flush=True)
    print_table(rows)


def speed(sentences: int = 4, words: int = 25) -> None:
    """Time log p(x) and its gradient, in K³ and as a `MarkovChain` over the K² pairs of tags."""
    torch.manual_seed(0)
    model = fs.TagModel(fs.SecondOrderPrior(TAGS), fs.GaussianEmission(TAGS, DIMENSIONS))
    x = torch.randn(sentences, words, DIMENSIONS)
    x[:, 0] = torch.nan  # The chain of pairs begins at the second word.

    def by_trigrams() -> torch.Tensor:
        return model.distribution(x).log_prob(x)

    def by_pairs() -> torch.Tensor:
        initial, second, transition = model.tables()
        same_tag = torch.eye(TAGS).log()[None, :, :, None]  # (i, j) is followed by (j, k)
        dense = (transition[:, :, None] + same_tag).reshape(TAGS**2, TAGS**2)
        emission = model.emission(torch.arange(TAGS).repeat(TAGS))
        chain = fs.MarkovChain((initial[:, None] + second).flatten(), dense, emission, words - 1)
        return chain.log_prob(x[:, 1:])

    by_trigrams().sum().backward()  # The first call loads code.
    for log_prob in by_trigrams, by_pairs:
        start = time.process_time()
        total = log_prob().sum()
        total.backward()
        print(f"{log_prob.__name__}: {total.item():.1f} in {time.process_time() - start:.3f} s")


if __name__ == "__main__":
    torch.set_num_threads(1)
    command, *numbers = sys.argv[1:] or [""]
    if command == "speed":
        speed()
    elif command in ("pcfg", "second-order"):
        experiment = pcfg if command == "pcfg" else second_order
        experiment(map(int, numbers or ["1", "2", "3"]))
    else:
        raise SystemExit(__doc__)

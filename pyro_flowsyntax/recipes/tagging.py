"""Training a tagger: vectors, restarts of a plain HMM, SVI, then restarts under the flow."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch

from ..analysers.encoding import as_sentences, check_lengths, clamp, encode, in_pieces
from ..analysers.storage import to_arrays, to_tensors
from ..analysers.tagger import LONGEST, Tagger
from ..errors import InputError, TrainingError
from ..models.emissions import FlowEmission
from ..models.structured import TagModel
from ..text.corpus import Sentence
from ..training.data import Dataset, home
from ..training.em import e_step
from ..training.isolation import isolated
from ..training.restarts import Start, run_restarts, seed_for
from ..training.seeding import as_seen_by_core, has_m_step, seed_emission
from ..training.svi import Schedule
from ..training.tag_start import TagStart, check_distinct, plain_hmm, start_tagger
from . import stages
from .labels import read_labels, share_states
from .options import Options
from .run import Run
from .words import make_lexicon, make_vocabulary, word_counts

STATES = 45


@dataclass(frozen=True)
class TaggerRecipe:
    kind: str = "combined"
    layers: int = 4
    restarts: int = 4
    start: TagStart = TagStart()
    start_words: int | None = 100_000  # The restarts see a sample of a larger corpus.
    schedule: Schedule = Schedule(epochs=6, learning_rate=0.015, batch_size=128, noise=0.7)
    refit: bool = True  # start the HMM again, on the latent vectors that the flow has learned
    unlabelled: float = 0.25  # sentences of the corpus per labelled one, where there are any


PRESETS = {
    "default": TaggerRecipe(),
    "paper": TaggerRecipe(
        kind="skipgram",
        layers=8,
        restarts=10,
        start_words=None,
        refit=False,
        start=TagStart(tempered=False, svi=Schedule(50, 0.001, decay=False)),
        schedule=Schedule(50, 0.01, decay=False),
    ),
}


def train_tagger(corpus: Iterable[Any], *, explicit: bool = False, **options: Any) -> Tagger:
    """Induces tags from sentences, whose own tags and heads it never reads.

    Args:
        corpus: Lists of words, or one array [T, D] of vectors for each sentence.
        explicit: Run SVI on the explicit form with `TraceEnum_ELBO`: the same, far more slowly.
        options: Those of docs/python.md, such as `text`, `states`, `emission` and `seed`.
    """
    settings = Options(**options)
    return fit_tagger(corpus, settings, PRESETS[settings.preset], explicit)


def fit_tagger(
    corpus: Iterable[Any], options: Options, recipe: TaggerRecipe, explicit: bool = False
) -> Tagger:
    stages.check_setup(options, TagModel)
    run = Run(options)
    sentences, arrays = stages.read_sentences(corpus, options)
    labelled, tags = ([], []) if options.labelled is None else read_labels(options.labelled)
    everything = [*labelled, *sentences]
    if not options.split:
        check_lengths(everything, LONGEST, "tagging")

    model, states, word_shape = options.model, options.states, None
    if options.init is not None:
        init = stages.opened(options.init, Tagger, "--init")
        model = stages.continued(init, options, recipe.layers)
        lexicon, names = init.lexicon, init.names
        if options.text is not None:
            run.unused("--text", "the --init model keeps its vectors")
        if labelled and all(name.isdecimal() for name in names):
            raise InputError("--labelled cannot name the classes of an --init model; train anew")
    else:
        if model is not None:
            states, word_shape = stages.shape_of(model)
            if options.restarts not in (None, 1) and not has_m_step(model.emission):
                raise InputError("restarts need the EM start, so an emission with an `m_step`")
        names = [str(state) for state in range(states or STATES)]
        if labelled:  # A few sentences cannot fill many states.
            names = share_states(tags, states, min(2 * STATES, len(word_counts(labelled)) // 2))
        _check_size(everything, len(names), arrays is not None)
        lexicon = _lexicon(everything, arrays, word_shape, options, recipe, run)

    known = [*tags, *[None] * len(sentences)] if labelled else options.known
    data = clamp(encode(everything, lexicon, arrays), known, names)
    if word_shape not in (None, data.values.shape[1:]):
        raise InputError(
            f"the model takes words of shape {word_shape}, not {data.values.shape[1:]}"
        )
    stages.check_known(data)
    ids = stages.vocabulary_size(model) if model is not None else None
    if ids is not None and data.values.max() >= ids:
        raise InputError(f"the emission has {ids} ids, and the vocabulary {len(lexicon.words)}")
    if labelled:
        data = _mostly_labelled(data, len(labelled), recipe.unlabelled, options.seed)
    data = in_pieces(data, LONGEST)

    if model is None:
        size = len(lexicon.words) if options.emission == "discrete" else data.values.size(1)
        model = stages.new_model("markov", len(names), size, options, recipe.layers)
    history: dict[str, list[float]] = {}
    if options.init is None and has_m_step(model.emission):
        history = _start(model, data, len(names), options, recipe, run)
    history["svi"] = stages.run_svi(
        model, data, recipe.schedule, options, run, arrays is None, explicit
    )
    if history["svi"] and "start" in history and not labelled:
        with isolated(0):
            check_distinct(e_step(model, data).words)
    if recipe.refit and history["svi"] and _can_refit(model, data, options, arrays is None):
        try:
            history["refit"] = _start(model, data, len(names), options, recipe, run)["start"]
        except TrainingError as error:
            run.say(f"keeping the tags from SVI, since in the latent space {error}")
    return Tagger(model, lexicon, names, history)


def _can_refit(model: TagModel, data: Dataset, options: Options, per_word: bool) -> bool:
    """A refit replaces all but the flow, so nothing else may be the user's, or learned for them."""
    own = options.model is not None or options.init is not None or options.learn_variance
    has_flow = isinstance(model.emission, FlowEmission)
    return has_flow and per_word and not own and data.allowed is None


def _check_size(sentences: list[Sentence], states: int, per_token: bool) -> None:
    distinct = sum(map(len, sentences)) if per_token else len(word_counts(sentences))
    if distinct < states:
        raise InputError(
            f"the corpus has {distinct} distinct words, too few for {states} states; "
            "lower --states or add text"
        )


def _lexicon(
    sentences: list[Sentence], arrays: Any, word_shape: Any, options: Options,
    recipe: TaggerRecipe, run: Run,
) -> Any:  # fmt: skip
    if arrays is not None:
        if options.emission == "discrete":
            raise InputError("a discrete emission takes words, not vectors")
        return None
    if options.emission == "discrete" or word_shape == ():
        for name in "text", "vectors", "kind", "dimensions":
            if getattr(options, name) is not None:
                run.unused(f"--{name}", "a discrete emission has no vectors")
        return make_vocabulary(sentences, options)
    if word_shape and options.dimensions not in (None, word_shape[0]):
        raise InputError(f"the model takes {word_shape[0]} dimensions, not {options.dimensions}")
    if options.vectors is None:
        size = word_shape[0] if word_shape else options.dimensions
        options = replace(options, kind=options.kind or recipe.kind, dimensions=size)
    text = [] if options.text is None else as_sentences(options.text)[0]
    return make_lexicon(sentences, text, options, run)


def _mostly_labelled(data: Dataset, labelled: int, share: float, seed: int) -> Dataset:
    """All the text has shaped the vectors. Much of it here would pull states off their names."""
    generator = torch.Generator().manual_seed(seed_for(seed, stages.SAMPLING))
    others = torch.randperm(len(data) - labelled, generator=generator)[: int(share * labelled)]
    return data.select(torch.cat([torch.arange(labelled), labelled + others]))


def _sample(data: Dataset, words: int | None, seed: int) -> Dataset:
    # Word ids and clamps teach only where they occur, so they are all kept.
    if words is None or data.allowed is not None or data.values.dim() == 1:
        return data
    generator = torch.Generator().manual_seed(seed_for(seed, stages.SAMPLING))
    order = torch.randperm(len(data), generator=generator)
    return data.select(order[data.lengths[order].cumsum(0) <= words].sort().values)


def _start(
    model: TagModel, data: Dataset, states: int, options: Options, recipe: TaggerRecipe, run: Run
) -> dict[str, list[float]]:
    """Runs the restarts, and gives the likeliest to whichever parts of `model` have an M-step."""
    with isolated(0):
        values = as_seen_by_core(model, data)
    data = replace(data, values=values.float() if values.is_floating_point() else values)
    seeds = [
        seed_for(options.seed, stages.RESTARTS, n)
        for n in range(options.restarts or recipe.restarts)
    ]
    sample = _sample(data, recipe.start_words, options.seed)
    tensors = sample.values, sample.rows, sample.lengths, sample.allowed
    fingerprint = run.fingerprint(
        [t if t is None else t.numpy() for t in tensors], states, recipe.start
    )
    results: dict[int, Start] = {}
    for seed in seeds:
        if kept := run.kept(f"restart-{seed}", fingerprint):
            results[seed] = Start(to_tensors(kept[1]), kept[0]["history"])
    remaining, failure = [seed for seed in seeds if seed not in results], None
    start = partial(start_tagger, sample, states, recipe.start)
    finished = run_restarts(start, remaining, options.jobs, options.scheduler)
    for seed, result in run.track(finished, len(remaining), "restarts"):
        if isinstance(result, TrainingError):
            failure = result
            run.say(f"restart {seeds.index(seed) + 1} stopped: {result}")
        else:
            results[seed] = result
            run.keep(
                f"restart-{seed}", fingerprint, {"history": result.history}, to_arrays(result.state)
            )
    if not results:
        raise TrainingError(f"every restart stopped: {failure}")
    in_order = [results[seed] for seed in seeds if seed in results]
    best = max(in_order, key=lambda result: result.history[-1])

    with isolated(0):
        hmm = plain_hmm(data, states)
        hmm.load_state_dict(best.state)
        counts = e_step(hmm, data)
        if has_m_step(model.prior):
            model.prior.m_step(*(table.to(*home(model)) for table in counts[:2]))
        variance = getattr(hmm.emission, "base_variance", None)
        seed_emission(model.emission, data, counts.words, variance)
    return {"restarts": [result.history[-1] for result in in_order], "start": best.history}

"""Training a parser: a tagger, a DMV on its tags, then SVI with the tags latent again."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from ..analysers.encoding import as_sentences, encode
from ..analysers.parser import Parser, as_observed, file_tags, is_modelled
from ..analysers.tagger import Tagger
from ..errors import InputError
from ..models.bias import BiasMessenger, TreeBias
from ..models.structured import TreeModel
from ..text.casing import lower_first_words, usually_lower_case
from ..text.corpus import Sentence
from ..text.vectors.vocabulary import Vocabulary
from ..training.data import Dataset, home
from ..training.isolation import isolated
from ..training.restarts import seed_for
from ..training.roles import Roles, role_bias
from ..training.seeding import as_seen_by_core, has_m_step, seed_emission
from ..training.svi import Schedule
from ..training.tag_start import data_variance
from ..training.tree_start import biased_em, viterbi_em
from . import stages, tagging
from .options import Options, ParserOptions
from .run import Run
from .words import word_counts


@dataclass(frozen=True)
class ParserRecipe:
    start: str = "roles"
    roles: Roles = Roles()
    true_case: bool = True
    iterations: int = 10
    text_words: int = 500_000  # of the extra text, to judge the roles from
    training_words: int | None = 100_000  # in short sentences, the corpus's own coming first
    max_length: int = 20
    layers: int = 4
    variance: float | None = 3.0  # times the tagger's tempered variance; None for the data's
    # Faster or longer training raises the likelihood further, and makes the trees worse.
    schedule: Schedule = Schedule(epochs=1, learning_rate=0.002, noise=0.7, emission_rate=0.5)
    length_penalty: float = 0.2  # in decoding


PRESETS = {
    "default": ParserRecipe(),
    "paper": ParserRecipe(
        start="paper",
        true_case=False,
        iterations=20,
        training_words=None,
        max_length=10,
        layers=8,
        variance=None,
        schedule=Schedule(epochs=10, learning_rate=0.01, decay=False),
        length_penalty=0.0,
    ),
}


def train_parser(corpus: Iterable[Any], **options: Any) -> Parser:
    """Induces a dependency grammar from sentences, whose own heads it never reads.

    Args:
        corpus: Lists of words, or one array [T, D] of vectors for each sentence.
        options: Those of docs/python.md, such as `tagger`, `heads`, `text` and `seed`.
    """
    settings = ParserOptions(**options)
    return fit_parser(corpus, settings, PRESETS[settings.preset])


def fit_parser(corpus: Iterable[Any], options: ParserOptions, recipe: ParserRecipe) -> Parser:
    stages.check_setup(options, TreeModel)
    run = Run(options)
    sentences, arrays = stages.read_sentences(corpus, options)
    text = [] if options.text is None else as_sentences(options.text)[0]
    longest = options.max_length or recipe.max_length
    _check_short(sentences + text, longest, arrays is not None)

    if options.init is not None:
        init = stages.opened(options.init, Parser, "--init")
        parser = replace(init, model=stages.continued(init, options, recipe.layers), history={})
    else:
        parser = _untrained(sentences, arrays, text, options, recipe)
    if parser.tagger is None and text:
        raise InputError("--text has no tags, so a parser on a file's own tags cannot use it")

    generator = torch.Generator().manual_seed(seed_for(options.seed, stages.SAMPLING))
    extra = _sample(text, recipe.text_words, generator)
    used = [*sentences, *extra]
    known = None if options.known is None else [*options.known, *[None] * len(extra)]
    run.say(f"tagging {sum(map(len, used)):,} words")
    with isolated(0):
        data, kept, states = parser._prepare(used, arrays, known)
    tagged = as_observed(states[kept], data.lengths, len(parser.names))
    short = _short(data.lengths, len(sentences), longest, recipe.training_words, generator)
    data = data.select(short)
    stages.check_known(data)

    if options.init is None:
        run.say(f"fitting a DMV to {len(short):,} sentences of up to {longest} words")
        with isolated(seed_for(options.seed, stages.SAMPLING)):
            # Only the rows are wanted: they tell the words apart.
            words = encode(lower_first_words(used, parser.lower_case), Vocabulary([])).rows[kept]
            _start(parser, data, tagged, words, short, options, recipe, run)
    schedule = recipe.schedule
    if parser.reads_tags and options.model is None and options.init is None:
        schedule = replace(schedule, epochs=0)  # EM has fitted all that there is to fit.
    bias = parser.bias and parser.bias._replace(length=0.0)
    parser.history["svi"] = stages.run_svi(
        parser.model, data, schedule, options, run, arrays is None, handler=BiasMessenger(bias)
    )
    return parser


def _check_short(sentences: list[Sentence], longest: int, arrays: bool) -> None:
    if not any(2 <= sum(is_modelled(word, arrays) for word in s) <= longest for s in sentences):
        raise InputError(
            f"no sentence has 2 to {longest} words, apart from punctuation; raise --max-length"
        )


def _tagger(
    sentences: list[Sentence], text: list[Sentence], options: ParserOptions, shape: dict[str, Any]
) -> Tagger:
    if options.tagger is not None:
        return stages.opened(options.tagger, Tagger, "--tagger")
    # The options on the model's form and on SVI are the parser's; its tagger has the preset's.
    own = "emission", "layers", "variance", "learn_variance", "epochs", "batch_size", "noise"
    own_too = "learning_rate", "model", "guide", "optimiser", "elbo"
    shared = {k: getattr(options, k) for k in Options.__annotations__ if k not in own + own_too}
    settings = replace(Options(**shared), text=text or None, **shape)
    return tagging.fit_tagger(sentences, settings, tagging.PRESETS[options.preset])


def _untrained(
    sentences: list[Sentence], arrays: Any, text: list[Sentence], options: ParserOptions,
    recipe: ParserRecipe,
) -> Parser:  # fmt: skip
    model = options.model
    shape: dict[str, Any] = {"states": options.states}
    reads_tags = options.emission == "discrete" or options.gold_tags is not None
    if model is not None:
        shape["states"], word_shape = stages.shape_of(model)
        reads_tags = not word_shape
        if reads_tags and stages.vocabulary_size(model) not in (None, shape["states"]):
            raise InputError("a parser's discrete emission emits tags: give it one id per state")
        if word_shape and options.vectors is None and arrays is None:
            shape["dimensions"] = word_shape[0]

    tagger, lower = None, []
    lexicon: Any
    if options.gold_tags:
        names = sorted(word_counts(file_tags(sentences, options.gold_tags)))
        lexicon = Vocabulary(names)
    else:
        tagger = _tagger(
            sentences, text, options, shape if arrays is None else shape | {"vectors": arrays}
        )
        names, lexicon = tagger.names, tagger.lexicon
        if recipe.true_case and arrays is None:
            lower = usually_lower_case(sentences + text)
    if shape["states"] not in (None, len(names)):
        raise InputError(f"there are {len(names)} tags, so a parser cannot have {shape['states']}")
    size = len(names)
    if not reads_tags:
        tagger_shape = stages.shape_of(tagger.model)[1] if tagger else ()
        if not tagger_shape:
            raise InputError("the tags come without vectors, so the emission must be discrete")
        size = tagger_shape[0]
        if model is not None and word_shape != tagger_shape:
            raise InputError(f"the model takes {word_shape[0]} dimensions, and the tagger {size}")
    if model is None:
        prior = "extended-dmv" if options.extended else "dmv"
        settings = replace(options, emission="discrete") if reads_tags else options
        model = stages.new_model(prior, len(names), size, settings, recipe.layers)
    return Parser(
        model, lexicon, names, tagger=tagger, column=options.gold_tags, reads_tags=reads_tags,
        lower_case=frozenset(lower),
    )  # fmt: skip


def _sample(text: list[Sentence], words: int, generator: torch.Generator) -> list[Sentence]:
    order = torch.randperm(len(text), generator=generator)
    lengths = torch.tensor([len(sentence) for sentence in text], dtype=torch.long)
    return [text[i] for i in order[lengths[order].cumsum(0) <= words].tolist()]


def _short(
    lengths: Tensor, own: int, longest: int, words: int | None, generator: torch.Generator
) -> Tensor:
    """The sentences to train on; the first `own` are the corpus's, and have precedence."""
    order = torch.cat([torch.randperm(own, generator=generator), torch.arange(own, len(lengths))])
    order = order[(lengths[order] >= 2) & (lengths[order] <= longest)]
    if not len(order):
        raise InputError(f"too few sentences have 2 to {longest} words; raise --max-length")
    return order if words is None else order[lengths[order].cumsum(0) <= words]


def _start(
    parser: Parser, data: Dataset, tagged: Dataset, words: Tensor, short: Tensor,
    options: ParserOptions, recipe: ParserRecipe, run: Run,
) -> None:  # fmt: skip
    """Gives the parser its bias, and a first fit to whichever of its parts have an M-step."""
    model, states = parser.model, len(parser.names)
    training = tagged.select(short)
    training = as_observed(training.values[training.rows], training.lengths, states)
    extended = model.tables()[2].size(2) == 2
    # Roles rest on how many words a class has, and vectors alone do not tell.
    if (options.start or (recipe.start if words.any() else "paper")) == "roles":
        whole = replace(tagged, lengths=tagged.lengths[tagged.lengths > 0])
        bias = role_bias(whole, words, options.heads == "function", recipe.roles)
        counts, history = biased_em(training, bias, extended, recipe.iterations)
    else:
        if options.heads:
            run.unused("--heads", "only --start roles, on sentences with words, chooses heads")
        bias = TreeBias(torch.zeros(states), torch.zeros(states, 2, 2, states))
        counts, history = viterbi_em(training, extended, recipe.iterations)
    parser.bias, parser.history["start"] = bias._replace(length=recipe.length_penalty), history

    if has_m_step(model.prior):
        model.prior.m_step(*(table.to(*home(model)) for table in counts))
    if not has_m_step(model.emission):
        return
    if parser.reads_tags:  # Each tag emits itself, and no other.
        seed_emission(model.emission, tagged, 1e9 * torch.eye(states), None)
        return
    data = replace(data, values=as_seen_by_core(model, data))
    pairs = (data.rows * states + training.rows).bincount(minlength=len(data.values) * states)
    variance = data_variance(data, recipe.variance is not None) * (recipe.variance or 1)
    seed_emission(model.emission, data, pairs.view(-1, states), variance)

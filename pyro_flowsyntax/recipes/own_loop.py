"""What the trainers do before SVI, as functions for a training loop of the user's own."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import torch

from ..analysers.analyser import Analyser
from ..analysers.encoded import EncodedCorpus
from ..analysers.featuriser import Featuriser, word_types
from ..analysers.inputs import Corpus, Vectors, as_sentences
from ..analysers.parser import Parser
from ..analysers.parser_featuriser import TaggerFeaturiser
from ..analysers.tagger import Tagger
from ..analysers.tree_features import ParserInput
from ..corpus import Sentence
from ..corpus.stored import tokenisation_of
from ..corpus.tokenisation.settings import Tokenisation
from ..errors import InputError
from ..models.inspection import evaluating
from ..models.structured import StructuredModel
from ..training.data import Dataset
from ..training.guide_start import initialise_guide
from ..training.initialisation import can_initialise_emission
from ..training.isolation import isolated
from ..vectors.casing import usually_lower_case
from ..vectors.folding import commonest_first, word_counts
from ..vectors.lexicon import Lexicon
from ..vectors.vocabulary import Vocabulary
from .model_settings import check_knows_a_word, check_model
from .options import FilePath, TaggerOptions, is_table_of_words
from .run import Run, TreeData
from .setup import Setup
from .tag_start import TagStart
from .tree_start import TreeStart
from .word_vectors import VectorSettings, make_lexicon

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

_SENTENCES_FOR_THE_GUIDE = 32


def encode(
    corpus: Corpus,
    vectors: "FilePath | KeyedVectors | Vectors" = None,
    *,
    standardise: bool = True,
    discrete: bool = False,
    tagger: Tagger | None = None,
    max_length: int = 20,
) -> EncodedCorpus:
    """Turn sentences into tensors, to train a model in a loop of your own.

    Args:
        corpus: Lists of words, or one array [T, D] of vectors for each sentence.
        vectors: Word vectors, as a file or as gensim's KeyedVectors; or one array per sentence.
        standardise: Give word vectors mean 0 and variance 1 over the corpus, as the trainers do.
            Arrays are always left as they are.
        discrete: Give ids, for a categorical emission. They are those of the words, the commonest
            first, or with a `tagger` those of its classes.
        tagger: Encode the corpus for a `TreeModel`, as a parser on this tagger reads it: with the
            tagger's vectors, and without punctuation.
        max_length: With a `tagger`, keep only the sentences of 2 to this many words.

    Example:
        >>> data = encode([["the", "owl", "hunts"], ["the", "fox"]], discrete=True)
        >>> x, lengths, _ = next(data.batches(2))
        >>> x.shape, len(data.vocabulary)
        (torch.Size([2, 3]), 4)
    """
    table = vectors if is_table_of_words(vectors) else None
    sentences, arrays = as_sentences(corpus, vectors if table is None else None)  # type: ignore[arg-type]
    if not any(sentences):
        raise InputError("the corpus has no words")
    if table is not None and (tagger or discrete or arrays):
        raise InputError("word `vectors` cannot be combined with `tagger`, `discrete` or arrays")
    if tagger is not None:
        return _for_trees(sentences, arrays, tagger, discrete, max_length)

    if table is not None:
        featuriser = Featuriser(lexicon=_lexicon(table, sentences, standardise))  # type: ignore[arg-type]
    elif discrete and not arrays:
        featuriser = Featuriser(lexicon=Vocabulary(commonest_first(word_counts(sentences))))
    elif arrays and not discrete:
        featuriser = Featuriser(lexicon=None)
    else:
        raise InputError("give either `vectors`, as from `train_vectors`, or `discrete=True`")
    words = featuriser.look_up(sentences, arrays).in_pieces(Tagger.longest)
    return EncodedCorpus(
        sentences=sentences,
        featuriser=featuriser,
        cutting=tokenisation_of(sentences) or Tokenisation(),
        words=_in_default_dtype(words),
    )


def _lexicon(
    vectors: "FilePath | KeyedVectors", sentences: list[Sentence], standardise: bool
) -> Lexicon:
    if standardise:
        settings, setup = VectorSettings(vectors=vectors), _setup(seed=0)
        return make_lexicon(
            settings,
            sentences,
            [],
            setup,
            keep_all_columns=True,
            one_number=False,
            standardise=True,
        )
    if isinstance(vectors, str | os.PathLike):
        raise InputError("`standardise=False` takes KeyedVectors, and not a file")
    return Lexicon.build(vectors.index_to_key, vectors.vectors.copy())


def _for_trees(
    sentences: list[Sentence], arrays: Vectors, tagger: Tagger, discrete: bool, max_length: int
) -> EncodedCorpus:
    if not isinstance(tagger, Tagger):
        raise InputError("`tagger` takes a Tagger, as from `train_tagger` or `Tagger.from_model`")
    lower_case = frozenset(() if arrays else usually_lower_case(sentences))
    observes_tags = discrete or tagger.vocabulary is not None
    featuriser = TaggerFeaturiser.around(tagger, observes_tags, lower_case).without_ud_tagger()
    with isolated(0):
        text = featuriser.features(sentences, arrays, None, tagger.names)
    is_short = (text.words.lengths >= 2) & (text.words.lengths <= max_length)
    if not is_short.any():
        raise InputError(f"no sentence has 2 to {max_length} words (`max_length`)")
    short = text.select(is_short.nonzero()[:, 0])
    return EncodedCorpus(
        sentences=sentences,
        featuriser=featuriser,
        cutting=tokenisation_of(sentences) or tagger.cutting,
        words=_in_default_dtype(short.words),
        text=text,
        short=short,
    )


def _in_default_dtype(words: Dataset) -> Dataset:
    check_knows_a_word(words)
    if not words.values.is_floating_point():
        return words
    return replace(words, values=words.values.to(torch.get_default_dtype()))


def initialise(
    model: StructuredModel,
    data: EncodedCorpus,
    *,
    guide: Callable[..., object] | None = None,
    restarts: int | None = None,
) -> None:
    """Set a model's prior and emission by EM, in place, as the trainers do before SVI.

    From random weights, SVI finds poor tags and poor trees. For a `TagModel`, this fits several
    Gaussian HMMs to the latent vectors f⁻¹(x), and takes the most likely. For a `TreeModel`, it
    fits a DMV to the tagger's classes, as `start="roles"` does. Each part that has an `m_step` is
    then set from the expected counts. The flow stays as it is, so you may call this again after
    training it. The random choices follow torch's generator.

    Args:
        model: The model.
        data: The corpus, from `encode`. For a `TreeModel`, give that function a `tagger`.
        guide: The guide of a model that has global latent variables. It is fitted to the counts.
        restarts: How many HMMs to fit. The default is 4.

    Example:
        >>> import pyro_flowsyntax as fs
        >>> points, _ = fs.samples.bent(20)
        >>> model = fs.TagModel(fs.MarkovPrior(3), fs.GaussianEmission(3, 2))
        >>> initialise(model, encode(points), restarts=1)
        >>> bool(model.prior.transition.any())
        True
    """
    if not isinstance(data, EncodedCorpus):
        raise InputError("`data` takes what `encode` returns")
    is_for_trees = data.text is not None
    if isinstance(model, Parser.model_type) != is_for_trees:
        raise InputError("give `encode` a `tagger` if, and only if, the model is for trees")
    kind: type[Analyser] = Parser if is_for_trees else Tagger
    check_model(model, kind, guide is not None)
    model.structure.check_length(int(data.words.lengths.max()))
    run = _run_on(model, data, kind)
    with evaluating(model):
        if is_for_trees:
            run = TreeStart(start="roles")(run)
        elif can_initialise_emission(model):
            run = TagStart(restarts=restarts)(run)
        else:
            raise InputError("EM needs an emission that has an `m_step`")
    if guide is not None and run.start_counts is not None:
        initialise_guide(guide, model, data.words, run.start_counts, _SENTENCES_FOR_THE_GUIDE)


def _run_on(model: StructuredModel, data: EncodedCorpus, kind: type[Analyser]) -> Run:
    """Return a run as the first stage of a recipe would leave it."""
    analyser = kind.untrained(model, data)
    tree_data = None
    if isinstance(analyser, Parser):
        assert isinstance(data.text, ParserInput) and data.short is not None
        _, word_ids = word_types(analyser.featuriser.respelled(data.sentences))
        tree_data = TreeData(data.text, word_ids[data.text.is_word], data.short)
    has_arrays = data.featuriser.lexicon is None
    return Run(
        setup=_setup(seed=int(torch.randint(2**31, ()))),
        options={},
        sentences=data.sentences,
        arrays=[data.words.values] if has_arrays else None,  # EM then standardises them.
        analyser=analyser,
        source="own",
        data=data.words,
        tree_data=tree_data,
    )


def _setup(seed: int) -> Setup:
    return Setup(TaggerOptions(progress=False), seed)

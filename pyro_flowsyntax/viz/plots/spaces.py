"""Word vectors before and after the flow."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from matplotlib.axes import Axes
from torch import Tensor

from ...analysers.inputs import Corpus, Vectors, as_sentences
from ...analysers.parser import Parser
from ...analysers.tagger import Tagger
from ...corpus import Sentence
from ...corpus.surface import with_corrected_tokens
from ...errors import InputError
from ...training.isolation import inference
from ..summary import class_labels, with_classes_in_xpos
from .canvas import class_colours, new_axes, to_numpy
from .checks import check_analyser
from .point_labels import label_points

_SAMPLE_WORDS = 5000
_FEW_CLASSES = 20  # The labels of more than these need a larger figure.
_BATCH_SENTENCES = 32  # A batch is padded to its longest sentence, which may be very long.


def spaces(
    analyser: Tagger | Parser,
    sentences: Corpus,
    *,
    vectors: Vectors = None,
    tagged: Sequence[Sentence] | None = None,
    ax: Sequence[Axes] | None = None,
) -> tuple[Axes, Axes]:
    """Plot the observed vectors x beside the latent vectors e = f⁻¹(x), coloured by class.

    About 5,000 words are drawn, from sentences spread evenly through the corpus. Vectors of more
    than two dimensions are projected on the first two principal components of their own space.
    A line joins each class's label to its most central word. Labels never cover each other, so
    on small axes only the largest classes have one.

    Args:
        analyser: A tagger or a parser that emits vectors.
        sentences: Lists of words, or one array [T, D] for each sentence.
        vectors: One array [T, D] for each sentence, for a model trained on per-token vectors.
        tagged: The result of `tag` or `parse` on a corpus. If it is given, a class that has only
            a number is labelled with its commonest words there.
        ax: A pair of axes to draw on. By default a new pyplot figure is opened.

    Returns:
        The axes of the observed space, and those of the latent space.

    Raises:
        InputError: If the model is discrete, or has a vector for none of the words.
    """
    check_analyser(analyser)
    if ax is not None and np.shape(ax) != (2,):  # type: ignore[arg-type]
        raise InputError("`spaces` draws on a pair of axes, as from `plt.subplots(1, 2)`")
    sample, sample_vectors = _sample_sentences(*as_sentences(sentences, vectors))
    if sample_vectors is None:
        sample = with_corrected_tokens(sample, analyser.cutting)
    x, tags = _vectors_and_tags(analyser, sample, sample_vectors)
    with inference():
        e = analyser.model.latent(x)

    names = list(dict.fromkeys(analyser.tag_names))  # Several states may share a name.
    class_ids = np.array([names.index(tag) for tag in tags])
    observed = to_numpy(x)
    latent = to_numpy(e)
    drawn = _first_occurrences(observed, class_ids)
    is_projected = observed.shape[1] > 2
    if is_projected:
        observed = _project_on_plane(observed)
        latent = _oriented_like(observed, _project_on_plane(latent))

    if ax is None:
        inches = (9, 4) if len(names) <= _FEW_CLASSES else (16, 6)
        ax = new_axes(*inches, columns=2)
    labels = class_labels(names, tagged)
    observed_ax, latent_ax = ax
    colours = class_colours(len(names))
    _draw_points(observed_ax, observed[drawn], colours[class_ids[drawn]])
    _draw_points(latent_ax, latent[drawn], colours[class_ids[drawn]])
    _name_space(observed_ax, "observed", "x", is_projected)
    _name_space(latent_ax, "latent", "e", is_projected)
    # The labels come last, since their places depend on the axes' final size.
    _label_classes(observed_ax, observed, class_ids, labels, colours)
    _label_classes(latent_ax, latent, class_ids, labels, colours)
    return observed_ax, latent_ax


def _sample_sentences(
    sentences: list[Sentence], vectors: Vectors
) -> tuple[list[Sentence], Vectors]:
    """Return every n-th sentence, and its vectors if it has any, to make about 5,000 words."""
    word_count = sum(len(sentence) for sentence in sentences)
    if word_count == 0:
        raise InputError("the corpus has no words")
    step = math.ceil(word_count / _SAMPLE_WORDS)
    if vectors is None:
        return sentences[::step], None
    return sentences[::step], vectors[::step]


def _vectors_and_tags(
    analyser: Tagger | Parser, sentences: list[Sentence], vectors: Vectors
) -> tuple[Tensor, list[str]]:
    """Return the vectors [N, D] of the words that the model observes, and each word's class.

    A parser does not observe punctuation, and no model observes a word that has no vector.
    """
    if isinstance(analyser, Parser):
        analyses = analyser.parse(sentences, vectors=vectors, split=True)
    else:
        analyses = analyser.tag(sentences, vectors=vectors, split=True)
    analyses = with_classes_in_xpos(analyser, analyses)

    word_vectors = []
    tags = []
    for number, position, vector in _model_inputs(analyser, sentences, vectors):
        if not vector.isnan().all():
            word_vectors.append(vector)
            tags.append(str(analyses[number].xpos[position]))
    if not word_vectors:
        raise InputError("the model has a vector for none of these words")
    return torch.stack(word_vectors), tags


def _model_inputs(
    analyser: Tagger | Parser, sentences: list[Sentence], vectors: Vectors
) -> Iterator[tuple[int, int, Tensor]]:
    """Yield, for each word that the model is given, its sentence, position and vector [D]."""
    positions = [row[row >= 0].tolist() for row in analyser.positions(sentences)]
    # `encode` refuses a sentence that leaves the model no word.
    usable = [number for number in range(len(sentences)) if positions[number]]

    for start in range(0, len(usable), _BATCH_SENTENCES):
        batch = usable[start : start + _BATCH_SENTENCES]
        batch_sentences = [sentences[number] for number in batch]
        batch_vectors = None if vectors is None else [vectors[number] for number in batch]
        x, _, _ = analyser.encode(batch_sentences, vectors=batch_vectors)  # [B, T, D]
        if x.dim() != 3 or x.size(-1) < 2:
            raise InputError(
                "`spaces` needs a model of vectors in 2 dimensions or more; a discrete one has none"
            )
        for row, number in enumerate(batch):
            for column, position in enumerate(positions[number]):
                yield number, position, x[row, column]


def _first_occurrences(vectors: np.ndarray, class_ids: np.ndarray) -> np.ndarray:
    """Return the indices of the words to draw, so that one that recurs in a class is drawn once."""
    _, indices = np.unique(np.column_stack([vectors, class_ids]), axis=0, return_index=True)
    return np.sort(indices)


def _project_on_plane(points: np.ndarray) -> np.ndarray:
    """Return the first two principal components [N, 2] of the points [N, D]."""
    centred = points - points.mean(axis=0)
    _, eigenvectors = np.linalg.eigh(centred.T @ centred)  # by increasing eigenvalue
    return centred @ eigenvectors[:, [-1, -2]]


def _oriented_like(reference: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Flip each axis of the points [N, 2] that runs against the same axis of the reference.

    A principal component's sign is arbitrary, and similar spaces should not be mirror images.
    """
    runs_against = (reference * points).sum(axis=0) < 0
    return np.where(runs_against, -points, points)


def _draw_points(ax: Axes, points: np.ndarray, colours: np.ndarray) -> None:
    dot_area = np.clip(6000 / len(points), 7, 25)
    ax.scatter(points[:, 0], points[:, 1], s=dot_area, c=colours, linewidths=0)


def _label_classes(
    ax: Axes, points: np.ndarray, class_ids: np.ndarray, labels: list[str], colours: np.ndarray
) -> None:
    """Label each class's most central point.

    Args:
        ax: The axes to draw on.
        points: Where each word lies, [N, 2].
        class_ids: Each word's class, as an index into `labels`, [N].
        labels: The label of each class.
        colours: The colour of each class, [classes, 4].
    """
    largest_first = [class_id for class_id, _ in Counter(class_ids.tolist()).most_common()]
    centres = []
    for class_id in largest_first:
        members = points[class_ids == class_id]
        distances = np.abs(members - np.median(members, axis=0)).sum(axis=1)
        centres.append(members[distances.argmin()])
    texts = [labels[class_id] for class_id in largest_first]
    label_points(
        ax, np.array(centres), texts, colours[largest_first], dots=np.unique(points, axis=0)
    )


def _name_space(ax: Axes, name: str, symbol: str, is_projected: bool) -> None:
    """Write the title of one space, and the names of its two axes."""
    ax.set_title(f"{name} space, {symbol}")
    if is_projected:
        ax.set(xlabel="principal component 1", ylabel="principal component 2")
    else:
        ax.set(xlabel=f"{symbol}1", ylabel=f"{symbol}2")

"""The prior's tables: which class follows which, or which class attaches to which."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from ...analysers.parser import Parser
from ...analysers.tagger import Tagger
from ...corpus import Sentence
from ...errors import InputError
from ...models.context import takes_context
from ...training.isolation import inference
from ..summary import class_labels
from .canvas import to_numpy
from .checks import check_analyser
from .heat_map import draw_heat_map

_CONTINUE, _STOP = 0, 1  # along the last axis of the DMV's table of decisions


def transitions(
    analyser: Tagger | Parser, *, tagged: Sequence[Sentence] | None = None, ax: Axes | None = None
) -> Axes:
    """Plot a tagger's transition matrix, or a parser's attachment tables side by side.

    A parser has one table for each side of the head. A row is the distribution of the head's
    nearest dependent on that side: its class, or "none" if the head takes no dependent there.
    An extended DMV also has tables for the later dependents.

    Args:
        analyser: A tagger or a parser.
        tagged: The result of `tag` or `parse` on a corpus. If it is given, a class that has only
            a number is labelled with its commonest words there.
        ax: The axes to draw on. By default a new pyplot figure is opened.

    Returns:
        The axes.

    Raises:
        InputError: If the prior's tables depend on the sentence, or are of another structure.
    """
    tables, labels = _tables_and_labels(analyser, tagged)
    if isinstance(analyser, Tagger):
        _, transition = tables
        return _draw_transitions(ax, transition, labels)
    _, decision, attachment = tables
    return _draw_attachments(ax, _outcome_tables(decision, attachment), labels)


def attachment_plots(parser: Parser, tagged: Sequence[Sentence]) -> list[Callable[..., Axes]]:
    """Return a plot function for each of the tables of `transitions`. Each lacks only its `ax`."""
    (_, decision, attachment), labels = _tables_and_labels(parser, tagged)
    return [
        partial(_draw_attachments, tables={title: table}, labels=labels)
        for title, table in _outcome_tables(decision, attachment).items()
    ]


def _tables_and_labels(
    analyser: Tagger | Parser, tagged: Sequence[Sentence] | None
) -> tuple[list[np.ndarray], list[str]]:
    """Return the prior's tables of probabilities, and a label for each class."""
    check_analyser(analyser)
    if takes_context(analyser.model.prior):
        raise InputError("this prior's tables vary with the sentence")
    if isinstance(analyser, Tagger) and not analyser.model.is_chain:
        raise InputError("this prior is not a first-order chain, so it has no table of transitions")
    with inference():
        tables = [to_numpy(log_table.exp()) for log_table in analyser.model.tables()]
    # The classes in `tagged` go by the names that the analyser writes.
    names = analyser.tag_names if tagged else analyser.names
    return tables, class_labels(names, tagged)


def _draw_transitions(ax: Axes | None, transition: np.ndarray, labels: list[str]) -> Axes:
    """Draw the probabilities [class, next class]."""
    ax = draw_heat_map(ax, transition, rows=labels, columns=labels, legend="P(next class | class)")
    ax.set(xlabel="next class", ylabel="class")
    return ax


def _outcome_tables(decision: np.ndarray, attachment: np.ndarray) -> dict[str, np.ndarray]:
    """Return a table [head, dependent or none] for each side and valence, by its title.

    Args:
        decision: Probabilities [head, side, valence, (continue, stop)].
        attachment: Probabilities [head, side, valence, dependent]. It has one valence, unless
            the DMV is extended.
    """
    valence_names = ["first", "later"][: attachment.shape[2]]
    tables = {}
    for side, side_name in enumerate(["before", "after"]):
        for valence, valence_name in enumerate(valence_names):
            continues = decision[:, side, valence, _CONTINUE]  # [head]
            stops = decision[:, side, valence, _STOP]  # [head]
            attaches = continues[:, None] * attachment[:, side, valence]  # [head, dependent]
            tables[f"{valence_name} {side_name} the head"] = np.column_stack([attaches, stops])
    return tables


def _draw_attachments(ax: Axes | None, tables: dict[str, np.ndarray], labels: list[str]) -> Axes:
    """Draw the tables in a row, each under its title."""
    outcomes = [*labels, "none"]
    ax = draw_heat_map(
        ax,
        np.hstack(list(tables.values())),
        rows=labels,
        columns=outcomes * len(tables),
        legend="P(dependent | head)",
    )
    for number, title in enumerate(tables):
        middle = (number + 0.5) / len(tables)  # as a share of the width
        ax.text(middle, 1.01, title, transform=ax.transAxes, ha="center", va="bottom")
        if number > 0:
            left_edge = number * len(outcomes) - 0.5
            ax.axvline(left_edge, color="black", linewidth=1)
    ax.set(xlabel="dependent's class", ylabel="head's class")
    return ax

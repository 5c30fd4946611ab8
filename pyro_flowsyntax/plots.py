"""Pictures of what a tagger or a parser has learned.

Each function draws on `ax`, or on a new pyplot figure if that is None, and returns the axes.
"""

from .viz.plots import arcs, classes, posterior, spaces, training, transitions

__all__ = ["arcs", "classes", "posterior", "spaces", "training", "transitions"]

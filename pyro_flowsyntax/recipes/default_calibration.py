"""The calibration of a model that a network has taught, which needs no labels of the user's.

data/calibrate_networks.py fitted it on languages that the networks never saw, for several
numbers of labelled words. Other numbers are interpolated.
"""

import json

import numpy as np

from ..analysers.teacher import Teacher
from ..training.calibration import Calibration
from ..transfer.fitted_network import CALIBRATION

_WORDS_OFFSET = 20  # On the logarithmic scale, it keeps "no labels" near a sentence or two.


def default_calibration(teacher: Teacher, answer: str) -> Calibration:
    """Return the calibration of the "tags" or of the "heads" under this teacher."""
    points = json.loads(CALIBRATION.read_bytes())[teacher.kind]
    positions = np.log([point["labelled_words"] + _WORDS_OFFSET for point in points])
    position = np.log(teacher.labelled_words[answer] + _WORDS_OFFSET)
    lines = zip(*(point[answer] for point in points), strict=True)
    slope, shift = (float(np.interp(position, positions, line)) for line in lines)
    return Calibration(slope, shift)

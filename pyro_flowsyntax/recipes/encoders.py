"""Whether a run learns from the contextual network, and with which copy of XLM-R."""

import os
import warnings
from pathlib import Path

import torch

from ..models.devices import CPU
from ..transfer.fitted_network import shipped_weights
from ..vectors import contextual
from ..vectors.contextual import EncoderName, matches_probe
from ..vectors.sources import XLM_R_TYPE, encoder_folder, model_type, reporting_load_errors
from ..vectors.text import Text
from .options import FilePath
from .run import Run


def xlm_r_named_by(
    is_contextual: bool | None,
    pretrained: FilePath | None,
    trust_pickle: bool,
    device: torch.device = CPU,
) -> EncoderName | None:
    """Return the encoder that the contextual network reads, if these options ask for it.

    `pretrained` is XLM-R if it gives XLM-R's vectors, whatever its name. A fine-tuned copy is not.
    """
    if is_contextual:
        return contextual.XLM_R
    if pretrained is None or Path(pretrained).is_file():
        return None
    with reporting_load_errors(os.fspath(pretrained)):
        if model_type(encoder_folder(pretrained, trust_pickle)) != XLM_R_TYPE:
            return None
    encoder = EncoderName(os.fspath(pretrained))
    probe = shipped_weights("contextual")["probe"].numpy()
    return encoder if matches_probe(encoder.load(trust_pickle, device), probe) else None


def knows_the_language(encoder: EncoderName, run: Run) -> bool:
    """Return whether the encoder knows the run's language. The first call tests it and says so."""
    if encoder not in run.known_to_encoder:
        run.known_to_encoder[encoder] = _passes_cloze_test(encoder, run)
    return run.known_to_encoder[encoder]


def _passes_cloze_test(encoder: EncoderName, run: Run) -> bool:
    from ..vectors.familiarity import KNOWN_LANGUAGE, cloze_advantage

    loaded = encoder.load(run.setup.options.trust_pickle, run.setup.device)
    run.setup.say("testing whether the encoder knows this language")
    advantage = cloze_advantage(Text.index(run.sample()), loaded)
    if advantage >= KNOWN_LANGUAGE:
        run.setup.say("the encoder knows this language")
        return True
    reason = "it guesses hidden words worse than their frequencies do"
    if advantage == float("-inf"):
        reason = "it cannot read the script"
    warnings.warn(
        f"the encoder {encoder.name} does not know this language ({reason}), so it is left out, "
        "and the model will not need it",
        stacklevel=2,
    )
    return False

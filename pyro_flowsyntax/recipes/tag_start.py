"""The stages that fit a tagger by EM: its initialisation, and the same under a trained flow."""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import ClassVar

import torch

from ..analysers.tagger import Tagger
from ..errors import TrainingError
from ..models.emissions import FlowEmission
from ..models.tensors import to_arrays, to_tensors
from ..parallel.processes import LostWorker
from ..training.data import Dataset
from ..training.em import e_step
from ..training.guide_start import ExpectedCounts
from ..training.initialisation import (
    can_initialise_emission,
    counts_under_emission,
    initialise_emission,
    initialise_prior,
    latent_vectors,
)
from ..training.isolation import isolated
from ..training.restarts import Restart, run_restarts
from ..training.tag_start import HMMStart, plain_hmm, start_tagger
from ..training.units import Units
from .run import Run
from .setup import Setup, Stream
from .validation import PositiveCount, Validated

DEFAULT_RESTARTS = 4
_LARGE_CORPUS = 2_000_000  # words, which are too many to send to each worker


@dataclass(frozen=True, kw_only=True)
class TagStart(Validated, HMMStart):
    """Initialises the tagger: fits plain HMMs by EM, and keeps the most likely one.

    Its expected counts go to each part of the model that has an `m_step`.
    """

    restarts: PositiveCount | None = None  # `plan` chooses the number
    words: PositiveCount | None = 100_000  # The restarts see a sample of a larger corpus.

    progress_label: ClassVar = "restarts"

    def __call__(self, run: Run) -> Run:
        tagger, _ = run.analyser_and_data(Tagger)
        if run.source == "trained":  # A user's stage may call this one.
            return run
        if "emission" in run.kept:
            return self._fit_the_prior(run)
        if not can_initialise_emission(tagger.model):
            return run
        counts, tagger.history["restarts"], tagger.history["start"] = self._fit(run)
        return replace(run, start_counts=counts)

    def _fit_the_prior(self, run: Run) -> Run:
        """Initialise only the prior, whose states must be those of the user's trained emission."""
        tagger, data = run.analyser_and_data(Tagger)
        if "prior" in run.kept:
            return run
        with isolated(0):
            counts = counts_under_emission(tagger.model, data, len(tagger.names))
            initialise_prior(tagger.model, counts.prior)
        return replace(run, start_counts=ExpectedCounts(counts.prior, counts.words))

    def _fit(self, run: Run) -> tuple[ExpectedCounts, list[float], list[float]]:
        """Return the counts, the last log-likelihood of each restart, and the best's history."""
        tagger, data = run.analyser_and_data(Tagger)
        states = len(tagger.names)
        with isolated(0):
            latent = replace(data, values=latent_vectors(tagger.model, data))
        # Per-token vectors come in the user's own units, and EM works in standard ones.
        units = Units.of(latent.values) if run.arrays else None
        standard = units.standardise(latent) if units else latent
        if standard.values.is_floating_point():
            standard = replace(standard, values=standard.values.float())

        restarts = self._run_restarts(self._sample(standard, run.setup), states, run.setup)
        best = max(restarts, key=lambda restart: restart.history[-1])
        with isolated(0):
            hmm = plain_hmm(standard, states)
            hmm.load_state_dict(best.state)
            counts = e_step(hmm, standard)
            variance = getattr(hmm.emission, "base_variance", None)
            if units and variance is not None:
                variance = variance * units.deviation**2
            if "prior" not in run.kept:
                initialise_prior(tagger.model, counts.prior)
            initialise_emission(tagger.model.emission, latent, counts.words, variance)

        log_volume = units.log_volume if units else 0
        final_values = [restart.history[-1] - log_volume for restart in restarts]
        history = [value - log_volume for value in best.history]
        return ExpectedCounts(counts.prior, counts.words), final_values, history

    def _sample(self, data: Dataset, setup: Setup) -> Dataset:
        # Word ids and known tags teach only where they occur, so they are all kept.
        is_discrete = not data.values.is_floating_point()
        if self.words is None or is_discrete or data.allowed is not None:
            return data
        generator = torch.Generator().manual_seed(setup.seed_for(Stream.SAMPLING))
        order = torch.randperm(len(data), generator=generator)
        chosen = order[data.lengths[order].cumsum(0) <= self.words]
        return data.select(chosen.sort().values)

    def _run_restarts(self, data: Dataset, states: int, setup: Setup) -> list[Restart]:
        """Return the restarts that did not fail, in order. Each is kept as a checkpoint."""
        count = self.restarts or DEFAULT_RESTARTS
        seeds = [setup.seed_for(Stream.RESTARTS, number) for number in range(count)]
        settings = HMMStart(**{field.name: getattr(self, field.name) for field in fields(HMMStart)})
        fingerprint = setup.checkpoints.fingerprint(data.contents(), states, settings)
        results: dict[int, Restart] = {}
        for seed in seeds:
            if checkpoint := setup.checkpoints.load(f"restart-{seed}", fingerprint):
                meta, arrays = checkpoint
                results[seed] = Restart(to_tensors(arrays), meta["history"])

        remaining = [seed for seed in seeds if seed not in results]
        restart = partial(start_tagger, data, states, settings)
        is_large = len(data.rows) > _LARGE_CORPUS
        outcomes = run_restarts(restart, remaining, setup.options.jobs, is_large)
        failure = None
        for seed, result in setup.track(outcomes, len(remaining), self.progress_label):
            if isinstance(result, TrainingError):
                failure = result
                setup.say(f"restart {seeds.index(seed) + 1} stopped: {result}")
            else:
                results[seed] = result
                state = {"history": result.history}, to_arrays(result.state)
                setup.checkpoints.save(f"restart-{seed}", fingerprint, *state)
        if not results:
            raise TrainingError(f"every restart stopped: {failure}")
        return [results[seed] for seed in seeds if seed in results]


@dataclass(frozen=True, kw_only=True)
class Refit(TagStart):
    """Fits the HMM by EM again, on the latent vectors of the trained flow."""

    progress_label: ClassVar = "refits under the flow"

    def __call__(self, run: Run) -> Run:
        tagger, _ = run.analyser_and_data(Tagger)
        # A user's stage may have replaced the emission, or may be calling this one.
        if not isinstance(tagger.model.emission, FlowEmission) or run.source == "trained":
            return run
        try:
            _, _, tagger.history["refit"] = self._fit(run)
        except LostWorker:
            raise
        except TrainingError as error:
            run.setup.say(f"keeping the tags from SVI, since in the latent space {error}")
        return run

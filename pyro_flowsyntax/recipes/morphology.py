"""The stage that learns lemmas, features and a language's own tags."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain
from typing import ClassVar

from ..analysers.morphology import FeatureLabeller, LemmaLabeller, OwnTagLabeller
from ..analysers.morphology.labeller import TaggedText
from ..analysers.tagger import Tagger
from ..corpus import UD_TAGS
from ..corpus.ud_tags import ud_tags_meant_by
from ..corpus.word_list import Entry, WordList
from ..training.isolation import isolated
from .run import Run
from .setup import Stream
from .validation import Validated


@dataclass(frozen=True, kw_only=True)
class LearnMorphology(Validated):
    """Learns lemmas, features and a language's own tags, from the labels and the dictionary.

    The tagger gets a labeller for each of those columns that they fill.
    """

    always_runs: ClassVar = True

    def __call__(self, run: Run) -> Run:
        tagger, _ = run.analyser_and_data(Tagger)
        keeps_labelled_tags = bool(tagger.label_record.fingerprints) and not run.labelled
        if keeps_labelled_tags or tagger.lexicon is None:
            return run
        dictionary = run.word_lists.get("dictionary", ())
        tags = list(chain.from_iterable(sentence.xpos for sentence in run.labelled))
        words = tagger.featuriser.look_up(run.labelled)
        text = TaggedText(run.labelled, tags, words, tagger.words_of_text)
        names = set(tagger.names) if run.labelled else UD_TAGS
        with isolated(run.setup.seed_for(Stream.LABELS)):
            labellers = [
                LemmaLabeller.fit(text, _with_tags_among(dictionary, names)),
                FeatureLabeller.fit(text),
                OwnTagLabeller.fit(text, dictionary) if names <= UD_TAGS else None,
            ]
        return replace(run, analyser=replace(tagger, labellers=list(filter(None, labellers))))


def _with_tags_among(dictionary: WordList, names: Collection[str]) -> list[Entry]:
    """Return the entries, each with the tagger's name for its tag, or with None."""
    entries = []
    for entry in dictionary:
        meant = [name for name in (entry.tag, *ud_tags_meant_by(entry.tag or "")) if name in names]
        entries.append(entry._replace(tag=meant[0] if meant else None))
    return entries

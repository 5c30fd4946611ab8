"""Whether a run uses a network from other languages, and what that changes in its other stages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..corpus import UD_TAGS
from ..errors import InputError
from .build_tagger import BuildTagger, KeepTagger
from .facts import Facts, TrainedFacts
from .morphology import LearnMorphology
from .stage import Stage, first_setting
from .supervise import Supervise
from .teach import Teach
from .transfer import Transfer


def transfers(stages: Sequence[Stage]) -> bool:
    """Whether the stages leave a tagger with a teacher, which takes both `Transfer` and `Teach`."""
    fits_network = any(isinstance(stage, Transfer) for stage in stages)
    return fits_network and any(isinstance(stage, Teach) for stage in stages)


def without_transfer(stages: Sequence[Stage]) -> list[Stage]:
    return [stage for stage in stages if not isinstance(stage, Transfer | Teach)]


def can_be_taught(tagger: TrainedFacts) -> bool:
    """Whether it is built in, and looks up word vectors."""
    return tagger.architecture is not None and tagger.architecture.emission != "discrete"


def model_must_learn_labels(stages: Sequence[Stage], facts: Facts) -> bool:
    """Whether the labels are for the Pyro model itself, so that no network can learn them for it.

    That is so for a model of the user's own, and for an objective with generative terms.
    """
    conditional = first_setting(stages, "conditional")
    has_generative_terms = conditional is not None and conditional < 1
    return facts.labels is not None and (facts.own_model is not None or has_generative_terms)


def with_transfer_settled(
    stages: Sequence[Stage], asked: Mapping[str, Any], facts: Facts
) -> list[Stage]:
    """Return a tagger's stages, with those of transfer only if they can and should run."""
    if not _needs_teacher(stages, asked, facts):
        return without_transfer(stages)
    if not transfers(stages):
        return list(stages)
    planned: list[Stage] = []
    for stage in stages:
        if isinstance(stage, Supervise):
            stage = replace(stage, folds=0)  # The taught model has a calibration of its own.
        planned.append(stage)
    return planned


def _needs_teacher(stages: Sequence[Stage], asked: Mapping[str, Any], facts: Facts) -> bool:
    if facts.per_token_vectors or facts.own_model is not None:
        return False
    if model_must_learn_labels(stages, facts):
        return False
    if facts.init is None:
        return not any(isinstance(s, BuildTagger) and s.emission == "discrete" for s in stages)
    if not can_be_taught(facts.init):
        return False
    return facts.labels is not None or gives_word_lists(asked) or lacks_teacher(facts.init, asked)


def will_be_taught(stages: Sequence[Stage], facts: Facts) -> bool:
    """Whether a tagger that learns labels will also get a teacher."""
    return transfers(stages) and _needs_teacher(stages, {}, facts)


def gives_word_lists(asked: Mapping[str, Any]) -> bool:
    return "dictionary" in asked or "related" in asked


def lacks_teacher(tagger: TrainedFacts, asked: Mapping[str, Any]) -> bool:
    """Whether a trained tagger can get the teacher that is asked for, and does not have it yet.

    One that has learned labels can get it only together with those labels.
    """
    if tagger.learned:
        return False
    if asked.get("contextual"):
        return tagger.network != "contextual"
    return tagger.network is None


def unlabelled_tags(stages: Sequence[Stage], build: BuildTagger, facts: Facts) -> tuple[str, ...]:
    """Return the tags that no labelled word has, and that a network or a list of words can teach.

    Those are the rest of UD's, if the labels use UD's names. Otherwise they are the rest of any
    list whose tags are mostly the labels' own. A tag that the user has renamed does not come back.
    """
    if facts.labels is None or not will_be_taught(stages, facts):
        return ()
    labelled = facts.labels.tags
    all_tags = UD_TAGS
    if not UD_TAGS.issuperset(labelled):
        alike = [tags for tags in facts.listed_tags if _share_most(tags, labelled)]
        all_tags = labelled.union(*alike)
    has_room = build.states is None or build.states >= len(all_tags)
    renamed = facts.init.renamed_tags if facts.init else frozenset()
    return tuple(sorted(all_tags - labelled - renamed)) if has_room else ()


def _share_most(first: frozenset[str], second: frozenset[str]) -> bool:
    return 2 * len(first & second) > min(len(first), len(second))


def stages_beside_a_tagger(
    stages: Sequence[Stage], asked: Mapping[str, Any], facts: Facts
) -> list[Stage]:
    """Return the stages for a parser's tagger whose own model is not trained again.

    They fit a network if it has none, or give its network labelled heads or facts of word order.
    """
    tagger = facts.tagger
    assert tagger is not None
    if facts.per_token_vectors or not can_be_taught(tagger) or not transfers(stages):
        return []
    updates_network = facts.labels is not None or "word_order" in asked or gives_word_lists(asked)
    if lacks_teacher(tagger, asked) or (updates_network and tagger.network is not None):
        kinds = (LearnMorphology, Transfer, Teach) if "dictionary" in asked else (Transfer, Teach)
        return [KeepTagger(), *(stage for stage in stages if isinstance(stage, kinds))]
    return []


def check_word_lists(
    stages: Sequence[Stage], asked: Mapping[str, Any], facts: Facts, notes: list[str]
) -> None:
    """Refuse a new list of words that the model could not use, and note the loss of an old one."""
    trained = facts.tagger or facts.init
    nested = [inner for stage in stages for inner in getattr(stage, "tagger_stages", ())]
    is_taught = transfers([*stages, *nested])
    learns_tags = facts.labels is not None and bool(facts.labels.tags)
    for name in "dictionary", "related":
        if name in asked and trained is not None and trained.learned and not learns_tags:
            raise InputError(f"a model that has learned tags takes `{name}` only with `labelled`")
        if name in asked and not is_taught:
            raise InputError(
                f"`{name}` needs a model with a network: the default recipe, `start` and `heads`, "
                "with built-in parts and word vectors"
            )
    if trained is not None and trained.word_lists and learns_tags and not is_taught:
        lists = ", ".join(trained.word_lists)
        notes.append(f"dropping the model's lists of words ({lists}), which need a network")


def check_contextual(stages: Sequence[Stage], asked: Mapping[str, Any], facts: Facts) -> None:
    """Refuse `contextual` if the finished model would not have the contextual network."""
    trained = facts.tagger or facts.init
    has_it = trained is not None and trained.network == "contextual"
    if has_it and asked.get("contextual") is False:
        raise InputError("a `contextual` model stays so; train a new one")
    if not asked.get("contextual"):
        return
    nested = [inner for stage in stages for inner in getattr(stage, "tagger_stages", ())]
    if (
        trained is not None
        and trained.learned
        and not has_it
        and not (facts.labels and facts.labels.tags)
    ):
        raise InputError(
            "a model that has learned tags can become `contextual` only with `labelled`"
        )
    if not has_it and not transfers([*stages, *nested]):
        raise InputError(
            "`contextual` needs the default recipe and `start`, with built-in parts and word "
            "vectors; a trained parser can become contextual only with `labelled`"
        )

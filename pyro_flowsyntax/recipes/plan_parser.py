"""Which stages train a parser, and with which settings."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from ..errors import InputError
from ..transfer.word_order import merged_word_order
from .build_parser import BuildParser, ContinueParser, Transfers
from .facts import Facts, TrainedFacts
from .plan_shared import (
    check_has_the_tags,
    check_nothing_is_forgotten,
    find_build_stage,
    missing_labels,
    new_flow_layers,
    note_dropped_labels,
    rebuilt_architecture,
    replacing,
    trains_in_place,
    without_idle_stages,
)
from .plan_tagger import plan_tagger_stages
from .plan_transfer import (
    gives_word_lists,
    model_must_learn_labels,
    stages_beside_a_tagger,
    transfers,
    without_transfer,
)
from .stage import Stage, first_setting, with_settings
from .supervise import Supervise
from .tree_start import TreeStart
from .word_vectors import VectorSettings

# The settings of `BuildParser` that are for its tagger.
_FOR_THE_TAGGER = [*(field.name for field in fields(VectorSettings)), "states", "restarts"]


def plan_parser_stages(
    stages: Sequence[Stage], asked: Mapping[str, Any], facts: Facts, notes: list[str]
) -> list[Stage]:
    """Return a parser's stages, with their final settings.

    Args:
        stages: The recipe, with the user's options in it.
        asked: Those options.
        facts: The facts about the inputs.
        notes: A list to which warnings are added.
    """
    build = find_build_stage(stages, BuildParser)
    is_on_gold_tags = bool(build.gold_tags) or (facts.init is not None and facts.tagger is None)
    if is_on_gold_tags and facts.has_text:
        raise InputError("`text` has no tags, so a parser on a file's own tags cannot use it")
    if is_on_gold_tags and facts.labels is not None:
        raise InputError("a parser on a file's own tags cannot learn from `labelled`")
    in_place = trains_in_place(build, stages)
    continues = facts.init is not None and (in_place or not _can_be_rebuilt(asked, facts))
    retrains_tagger = _has_labelled_tags(facts) and not continues
    _check_earlier_labels(facts, retrains_tagger, asked.get("forget", False), notes)
    if facts.init is None:
        return _new_parser_stages(stages, asked, facts, notes)
    if not continues:
        like_the_old_one = with_settings(stages, rebuilt_architecture(facts.init, asked))
        return _new_parser_stages(like_the_old_one, asked, facts, notes)

    if facts.labels is not None:
        check_has_the_tags(facts.init, facts.labels.tags)
    note_dropped_labels(facts.init, facts, notes)
    _check_same_initialisation(facts.init, asked)
    take_init = ContinueParser(
        max_length=build.max_length,
        text_words=build.text_words,
        training_words=build.training_words,
        in_place=in_place,
        new_layers=new_flow_layers(facts.init, asked, build.layers),
    )
    return [s for s in replacing(stages, build, take_init) if not isinstance(s, TreeStart)]


def _can_be_rebuilt(asked: Mapping[str, Any], facts: Facts) -> bool:
    """Whether there are labels or lists of words, and the `init` parser has only built-in parts.

    A new parser then learns them, so that a withdrawn label leaves no trace.
    """
    has_more_to_learn = facts.labels is not None or gives_word_lists(asked)
    return has_more_to_learn and bool(facts.init and facts.init.architecture)


def _check_earlier_labels(
    facts: Facts, retrains_tagger: bool, forget: bool, notes: list[str]
) -> None:
    """Refuse to lose the labels of the `init` parser, or of a tagger that is trained again."""
    retrained = [facts.init] if facts.init else []
    if facts.tagger is not None and retrains_tagger:
        retrained.append(facts.tagger)
    elif facts.tagger is not None and forget and missing_labels(facts.tagger, facts):
        notes.append("the parser's tagger is not trained again, so it keeps the labels it learned")
    check_nothing_is_forgotten(retrained, facts, forget)


def _has_labelled_tags(facts: Facts) -> bool:
    return facts.labels is not None and bool(facts.labels.tags)


def _check_same_initialisation(init: TrainedFacts, asked: Mapping[str, Any]) -> None:
    """Refuse to change how a parser was initialised, when it is not initialised again."""
    for name in "heads", "start", "word_order":
        saved = init.options.get(name)
        if name == "word_order":
            changes = not set(asked.get(name, ())) <= {*(saved or ()), *init.word_order}
        else:
            changes = name in asked and asked[name] != saved
        if changes:
            raise InputError(
                f"`init` keeps the `{name}` that it was trained with; to change that, train a new "
                "parser on the same tagger"
            )


def _new_parser_stages(
    stages: Sequence[Stage], asked: Mapping[str, Any], facts: Facts, notes: list[str]
) -> list[Stage]:
    """Return the stages of an untrained parser, with its tagger and its initialisation settled."""
    has_tagger = first_setting(stages, "gold_tags") is None
    stages = [
        _initialisation(s, asked, facts, has_tagger, notes) if isinstance(s, TreeStart) else s
        for s in stages
    ]
    build = find_build_stage(stages, BuildParser)
    taken = _what_transfers(stages, asked, facts)
    tagger_stages = with_settings(
        build.tagger_stages, {"word_order": first_setting(stages, "word_order")}
    )
    # `Supervise` trains such a parser on cross-validated tags, which a taught tagger does not give.
    needs_held_out_tags = taken == "tags" and _has_labelled_tags(facts)
    if taken == "nothing" or needs_held_out_tags or model_must_learn_labels(stages, facts):
        tagger_stages = without_transfer(tagger_stages)
    new_build = replace(build, transfers=taken, tagger_stages=tagger_stages)
    new_build = _new_parser(new_build, asked, facts, notes)
    stages = replacing(stages, build, new_build)
    if taken == "trees" and transfers(new_build.tagger_stages):
        # The network learns the labelled trees, and then teaches the grammar.
        return [stage for stage in stages if not isinstance(stage, Supervise)]
    return stages


def _what_transfers(stages: Sequence[Stage], asked: Mapping[str, Any], facts: Facts) -> Transfers:
    """Return what the parser takes from other languages' treebanks."""
    if first_setting(stages, "start") == "transfer":
        return "trees"
    # Function heads rule out UD's trees, but only a choice of `start` rules out its tags.
    chose_start = "start" in asked or _init_saw_no_treebank(facts)
    if first_setting(stages, "heads") == "function" and not chose_start:
        return "tags"
    return "nothing"


def _init_saw_no_treebank(facts: Facts) -> bool:
    if facts.init is None or facts.tagger is None:
        return False
    return facts.init.options.get("start") != "transfer" and facts.tagger.network is None


def _new_parser(
    build: BuildParser, asked: Mapping[str, Any], facts: Facts, notes: list[str]
) -> BuildParser:
    if facts.own_model is not None:
        build = replace(build, states=facts.own_model.states)
    emits_ids = facts.own_model is not None and facts.own_model.dimensions is None
    if emits_ids or build.gold_tags:
        build = replace(build, emission="discrete")
    uses_tagger_as_it_is = facts.tagger is not None and not _has_labelled_tags(facts)
    if (
        facts.tagger
        and uses_tagger_as_it_is
        and build.states not in (None, len(facts.tagger.tag_names))
    ):
        tags = len(facts.tagger.tag_names)
        raise InputError(f"there are {tags} tags, so a parser cannot have {build.states}")
    if build.gold_tags:
        return replace(build, tagger_stages=())
    if uses_tagger_as_it_is:
        stages = with_settings(build.tagger_stages, {"contextual": build.contextual})
        return replace(build, tagger_stages=stages_beside_a_tagger(stages, asked, facts))
    return replace(build, tagger_stages=_tagger_stages(build, asked, facts, notes))


def _tagger_stages(
    build: BuildParser, asked: Mapping[str, Any], facts: Facts, notes: list[str]
) -> list[Stage]:
    """Return the stages that train the parser's tagger, or that teach the given one the labels."""
    settings = {name: getattr(build, name) for name in _FOR_THE_TAGGER}
    trains_vectors = facts.tagger is None and build.vectors is None and not facts.per_token_vectors
    if facts.own_model is not None and trains_vectors:
        settings["dimensions"] = facts.own_model.dimensions or build.dimensions
    if _has_labelled_tags(facts):
        settings["epochs"] = 0
    tagger_facts = Facts(
        per_token_vectors=facts.per_token_vectors,
        has_words=facts.has_words,
        has_text=facts.has_text and facts.tagger is None,
        labels=facts.labels if _has_labelled_tags(facts) else None,
        has_dictionary=facts.has_dictionary,
        listed_tags=facts.listed_tags,
        new_words=facts.new_words,
        init=facts.tagger,
    )
    # The options on the model and on SVI are the parser's, so the tagger gets only these.
    asked_of_tagger = {
        name: asked[name] for name in ("known", "forget", "contextual") if name in asked
    }
    stages = with_settings(build.tagger_stages, settings)
    stages = plan_tagger_stages(stages, asked_of_tagger, tagger_facts, notes)
    return without_idle_stages(stages, tagger_facts)


def _initialisation(
    stage: TreeStart, asked: Mapping[str, Any], facts: Facts, has_tagger: bool, notes: list[str]
) -> TreeStart:
    resolved = stage.resolved(facts.has_words, has_tagger)
    if "heads" in asked and resolved.start == "paper":
        notes.append(
            "ignoring `heads`: the paper's start, which vectors without words get, chooses none"
        )
    if "word_order" in asked and resolved.start != "transfer":
        notes.append(
            f'ignoring `word_order`: only `start="transfer"` uses it, and this start is '
            f"{resolved.start}"
        )
    if resolved.start != "transfer" or facts.init is None:
        return resolved
    # The word order stays as it was, but for the facts that the user now gives.
    stated = merged_word_order(facts.init.options.get("word_order", ()), resolved.word_order)
    return replace(resolved, word_order=stated)

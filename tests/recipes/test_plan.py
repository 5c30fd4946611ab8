"""`plan` as a table: options and facts in, stages out. Nothing here trains or reads a file."""

import inspect
from dataclasses import fields, replace

import pytest

import pyro_flowsyntax as fs
from pyro_flowsyntax.corpus import UD_TAGS
from pyro_flowsyntax.models.architecture import Architecture
from pyro_flowsyntax.recipes.facts import Facts, LabelFacts, OwnModelFacts, TrainedFacts
from pyro_flowsyntax.recipes.options import ParserOptions, TaggerOptions
from pyro_flowsyntax.recipes.plan import plan
from pyro_flowsyntax.recipes.stage import first_setting


def labels(sentences, kind="tags"):
    return frozenset((sentence, kind) for sentence in sentences)


TAGS = LabelFacts(fingerprints=labels("ab"), tags=frozenset("NV"))
HEADS = LabelFacts(fingerprints=labels("ab", "heads"))
UD = replace(TAGS, tags=frozenset({"NOUN", "VERB"}))
TREES = replace(TAGS, fingerprints=TAGS.fingerprints | HEADS.fingerprints)

FLOW = Architecture("markov", "flow", 3, 8, layers=2)
TAGGER = TrainedFacts(architecture=FLOW, tag_names=("0", "1", "2"))
GAUSSIAN = replace(TAGGER, architecture=replace(FLOW, emission="gaussian", layers=0))
NAMED = replace(TAGGER, tag_names=("N", "V", "N"))
TAUGHT = replace(TAGGER, tag_names=("N", "V"), learned=labels("a"))
TAUGHT_MORE = replace(TAUGHT, learned=labels("acd"))
WITH_NETWORK = replace(TAGGER, network="statistics")
CONTEXTUAL = replace(TAGGER, network="contextual")
DISCRETE = replace(TAGGER, architecture=replace(FLOW, emission="discrete", layers=0))
RENAMED = replace(TAUGHT, tag_names=("NOUN", "VERB"), renamed_tags=frozenset({"AUX"}))
OWN = OwnModelFacts(states=3, dimensions=8, has_m_step=True)

TRANSFER = {"start": "transfer", "heads": "content", "word_order": ["prepositions"]}
PARSER = TrainedFacts(
    architecture=replace(FLOW, prior="extended-dmv"),
    tag_names=TAGGER.tag_names,
    options=TRANSFER | {"max_length": 12, "seed": 7, "epochs": 3, "learning_rate": 0.5},
    word_order=("prepositions", "verb-object", "noun-genitive"),
)
FUNCTION = replace(PARSER, options={"start": "roles", "heads": "function"}, word_order=())

CLASSES = "BuildTagger TagStart SVI Refit"
SUPERVISED = "BuildTagger TagStart Supervise LearnMorphology"
NEW = f"{CLASSES} Transfer Teach"
PAPER = "BuildTagger TagStart FlowStart SVI"
NO_REFIT = "BuildTagger TagStart SVI Transfer Teach"
FROM_LABELS = f"{SUPERVISED} Transfer Teach"
WITH_SVI = "BuildTagger TagStart SVI Supervise LearnMorphology Transfer Teach"


def make_plan(options_type, options, facts):
    """The options that name inputs only need to be there, since the facts describe them."""
    facts = Facts(**facts)
    named = {"init": facts.init, "labelled": facts.labels, "model": facts.own_model}
    if facts.init is None and facts.tagger is not None:
        named["tagger"] = facts.tagger
    return plan(options_type(**named | options), facts)


def outline(stages):
    names = []
    for stage in stages:
        nested = getattr(stage, "tagger_stages", ())
        names.append(type(stage).__name__ + (f"({outline(nested)})" if nested else ""))
    return " ".join(names)


def check(planned, stages, settings):
    assert outline(planned.stages) == stages
    assert {name: first_setting(planned.stages, name) for name in settings} == settings


@pytest.mark.parametrize(
    ("options", "facts", "stages", "settings"),
    [
        ({}, {}, NEW, {"states": 45, "kind": "combined", "restarts": 4, "epochs": 6}),
        ({"states": 151}, {}, NEW, {"restarts": 1}),
        ({"states": 151, "restarts": 2}, {}, NEW, {"restarts": 2}),
        ({"epochs": 0}, {}, "BuildTagger TagStart Transfer Teach", {}),
        ({"emission": "gaussian"}, {}, NO_REFIT, {}),
        ({"learn_variance": True}, {}, NO_REFIT, {}),
        ({"known": [[1]]}, {}, NO_REFIT, {}),
        ({"emission": "discrete"}, {}, "BuildTagger TagStart SVI", {}),
        ({"contextual": True}, {}, NEW, {"contextual": True}),
        ({}, {"per_token_vectors": True}, "BuildTagger TagStart SVI", {"kind": None}),
        ({}, {"own_model": OWN}, "BuildTagger TagStart SVI", {"states": 3, "dimensions": 8}),
        ({"preset": "paper"}, {}, PAPER, {"kind": "skipgram", "epochs": 50}),
        ({"preset": "paper", "emission": "gaussian"}, {}, "BuildTagger TagStart SVI", {}),
        ({}, {"labels": TAGS}, FROM_LABELS, {"states": 2, "restarts": 1, "folds": 0}),
        ({}, {"labels": UD}, FROM_LABELS, {"states": len(UD_TAGS), "restarts": 1}),
        ({"states": 5}, {"labels": UD}, FROM_LABELS, {"states": 5, "more_tags": ()}),
        ({}, {"labels": UD, "init": RENAMED}, FROM_LABELS, {"states": len(UD_TAGS) - 1}),
        ({"emission": "discrete"}, {"labels": UD}, SUPERVISED, {"states": 2, "folds": 3}),
        ({}, {"labels": TAGS, "own_model": OWN}, SUPERVISED, {"folds": 3}),
        (
            {"stages": fs.stages.TAGGER[:-1], "epochs": 0},
            {"labels": UD},
            f"{SUPERVISED} Transfer",
            {"states": 2, "folds": 3},
        ),
        ({"states": 5}, {"labels": TAGS}, FROM_LABELS, {"restarts": 4}),
        ({"validate": [["a"]]}, {"labels": TAGS}, FROM_LABELS, {}),
        ({"callback": print}, {"labels": TAGS}, FROM_LABELS, {}),
        ({"epochs": 2}, {"labels": TAGS}, WITH_SVI, {"epochs": 2}),
        ({"learning_rate": 0.1}, {"labels": TAGS}, WITH_SVI, {"epochs": 6}),
        ({}, {"init": TAGGER}, "ContinueTagger SVI Transfer Teach", {}),
        ({}, {"init": DISCRETE}, "ContinueTagger SVI", {}),
        ({"contextual": True}, {"init": WITH_NETWORK}, "ContinueTagger SVI Transfer Teach", {}),
        ({"contextual": True}, {"init": CONTEXTUAL}, "ContinueTagger SVI", {}),
        ({}, {"init": WITH_NETWORK}, "ContinueTagger SVI", {"in_place": False, "new_layers": 0}),
        ({"guide": print}, {"init": WITH_NETWORK}, "ContinueTagger SVI", {"in_place": True}),
        ({"layers": 3}, {"init": GAUSSIAN}, "ContinueTagger SVI Transfer Teach", {"new_layers": 3}),
        ({}, {"init": TAGGER, "labels": TAGS}, FROM_LABELS, {"reuse_vectors": True, "layers": 2}),
        ({}, {"init": NAMED, "labels": TAGS}, FROM_LABELS, {}),
        ({}, {"init": replace(NAMED, tag_names=("N", "V", "2")), "labels": TAGS}, FROM_LABELS, {}),
        ({}, {"init": TAUGHT, "labels": TAGS}, FROM_LABELS, {"reuse_vectors": True}),
        ({"forget": True}, {"init": TAUGHT_MORE, "labels": TAGS}, FROM_LABELS, {}),
        ({"forget": True}, {"init": TAUGHT}, "ContinueTagger SVI", {}),
        (
            {"batch_size": 9},
            {"init": replace(TAGGER, options={"preset": "paper", "batch_size": 5, "noise": 0.1})},
            "ContinueTagger SVI",
            {"epochs": 50, "batch_size": 9, "noise": 0.1},
        ),
        (
            {"preset": "default"},
            {"init": replace(WITH_NETWORK, options={"preset": "default", "batch_size": 5})},
            "ContinueTagger SVI",
            {"epochs": 6, "batch_size": 128},
        ),
    ],
)
def test_the_plan_of_a_tagger(options, facts, stages, settings):
    check(make_plan(TaggerOptions, options, facts), stages, settings)


ON_A_TAGGER = "BuildParser TreeStart SVI"
BESIDE = "BuildParser(KeepTagger Transfer Teach) TreeStart"
RETAGGED = f"BuildParser({FROM_LABELS}) TreeStart"
NO_NETWORK = f"BuildParser({SUPERVISED}) TreeStart Supervise"
BUILD, *AFTER_BUILD = fs.stages.PARSER
WITHOUT_TEACH = [replace(BUILD, tagger_stages=fs.stages.TAGGER[:-1]), *AFTER_BUILD]
AGAIN = {"init": PARSER, "tagger": TAGGER}


@pytest.mark.parametrize(
    ("options", "facts", "stages", "settings"),
    [
        ({}, {}, f"BuildParser({NEW}) TreeStart SVI", {"start": "transfer", "iterations": 5}),
        ({"start": "roles"}, {}, f"BuildParser({CLASSES}) TreeStart SVI", {"transfers": "nothing"}),
        ({"heads": "function"}, {}, f"BuildParser({NEW}) TreeStart SVI", {"transfers": "tags"}),
        ({"heads": "function"}, {"tagger": WITH_NETWORK}, ON_A_TAGGER, {"start": "roles"}),
        ({}, {"tagger": WITH_NETWORK}, ON_A_TAGGER, {"transfers": "trees"}),
        ({}, {"tagger": TAGGER}, f"{BESIDE} SVI", {}),
        ({"word_order": "prepositions"}, {"tagger": WITH_NETWORK}, f"{BESIDE} SVI", {}),
        ({"contextual": True}, {"tagger": WITH_NETWORK}, f"{BESIDE} SVI", {}),
        ({"contextual": True}, {"tagger": CONTEXTUAL}, ON_A_TAGGER, {}),
        ({"start": "roles"}, {"tagger": TAGGER}, ON_A_TAGGER, {}),
        ({}, {"tagger": DISCRETE}, ON_A_TAGGER, {"start": "transfer"}),
        ({}, {"tagger": TAUGHT}, ON_A_TAGGER, {"heads": "content"}),
        ({"emission": "discrete"}, {"tagger": WITH_NETWORK}, "BuildParser TreeStart", {}),
        ({"gold_tags": "upos"}, {}, "BuildParser TreeStart", {"start": "roles"}),
        (
            {},
            {"per_token_vectors": True, "has_words": False},
            "BuildParser(BuildTagger TagStart SVI) TreeStart SVI",
            {"start": "paper", "heads": None},
        ),
        ({}, {"labels": TREES}, RETAGGED, {}),
        ({"validate": [["a"]], "callback": print}, {"labels": TREES}, RETAGGED, {}),
        ({}, {"labels": HEADS}, f"BuildParser({NEW}) TreeStart", {}),
        ({}, {"labels": HEADS, "tagger": WITH_NETWORK}, BESIDE, {}),
        ({"conditional": 1}, {"labels": TREES}, RETAGGED, {}),
        ({"conditional": 0.5}, {"labels": TREES}, NO_NETWORK, {"conditional": 0.5}),
        ({"start": "roles"}, {"labels": TREES}, NO_NETWORK, {}),
        ({}, {"labels": TREES, "own_model": OWN}, NO_NETWORK, {}),
        ({"heads": "function"}, {"labels": TREES}, NO_NETWORK, {}),
        (
            {"stages": WITHOUT_TEACH, "epochs": 0},
            {"labels": TREES},
            f"BuildParser({SUPERVISED} Transfer) TreeStart Supervise",
            {},
        ),
        ({}, {"labels": HEADS, "tagger": TAUGHT_MORE}, "BuildParser TreeStart Supervise", {}),
        ({}, AGAIN, "ContinueParser SVI", {"max_length": 12, "learning_rate": 0.5, "epochs": 1}),
        ({"heads": "content", "word_order": "prepositions"}, AGAIN, "ContinueParser SVI", {}),
        (
            {},
            AGAIN | {"labels": TREES},
            RETAGGED,
            {"extended": True, "layers": 2, "max_length": 12, "word_order": ("prepositions",)},
        ),
        (
            {"word_order": "object-verb"},
            AGAIN | {"labels": TREES},
            RETAGGED,
            {"word_order": ("object-verb", "prepositions")},
        ),
        (
            {"heads": "function"},
            AGAIN | {"labels": TAGS},
            NO_NETWORK,
            {"start": "roles"},
        ),
        (
            {},
            {"init": FUNCTION, "tagger": WITH_NETWORK, "labels": TAGS},
            NO_NETWORK,
            {"transfers": "tags"},
        ),
        (
            {},
            {"init": FUNCTION, "tagger": TAGGER, "labels": TAGS},
            NO_NETWORK,
            {"start": "roles", "heads": "function", "transfers": "nothing"},
        ),
        (
            {"start": "transfer"},
            {"init": FUNCTION, "tagger": TAGGER, "labels": TAGS},
            RETAGGED,
            {"start": "transfer", "heads": "content"},
        ),
    ],
)
def test_the_plan_of_a_parser(options, facts, stages, settings):
    check(make_plan(ParserOptions, options, facts), stages, settings)


@pytest.mark.parametrize(
    ("options_type", "options", "facts", "message"),
    [
        (TaggerOptions, {}, {"init": TAUGHT_MORE, "labels": TAGS}, "lacks 2 of the 3"),
        (TaggerOptions, {}, {"init": TAUGHT}, "lacks 1 of the 1"),
        (ParserOptions, {}, {"tagger": TAUGHT_MORE, "labels": TAGS}, "lacks 2 of the 3"),
        (ParserOptions, {}, AGAIN | {"tagger": TAUGHT_MORE, "labels": TAGS}, "lacks 2 of the 3"),
        (
            ParserOptions,
            {},
            AGAIN | {"init": replace(PARSER, learned=labels("ab"))},
            "lacks 2 of the 2",
        ),
        (
            ParserOptions,
            {},
            AGAIN | {"init": replace(PARSER, learned=TREES.fingerprints), "labels": TAGS},
            "lacks the heads of 2 of the 2",
        ),
        (ParserOptions, {"states": 5}, {"tagger": TAGGER}, "there are 3 tags"),
        (ParserOptions, {"heads": "function"}, AGAIN, "keeps the `heads`"),
        (ParserOptions, {"word_order": "object-verb"}, AGAIN, "keeps the `word_order`"),
        (TaggerOptions, {"contextual": True, "emission": "discrete"}, {}, "`contextual`"),
        (ParserOptions, {"contextual": True, "start": "roles"}, {}, "`contextual` needs"),
        (ParserOptions, {"contextual": True}, AGAIN, "`contextual` needs"),
        (ParserOptions, {"contextual": True}, {"tagger": TAUGHT}, "only with `labelled`"),
        (TaggerOptions, {"forget": True}, {}, "`forget` is for"),
        (TaggerOptions, {"layers": 5}, {"init": TAGGER}, "`layers` 2, which cannot change"),
        (TaggerOptions, {"kind": "fasttext"}, {"per_token_vectors": True}, "per-token vectors"),
        (
            TaggerOptions,
            {},
            {"init": replace(TAGGER, architecture=None), "labels": TAGS},
            "has the tag N",
        ),
    ],
)
def test_what_cannot_be_planned_is_refused(options_type, options, facts, message):
    with pytest.raises(fs.InputError, match=message):
        make_plan(options_type, options, facts)


def test_the_saved_options_are_resolved_and_hold_no_path_or_machine():
    options = {"vectors": "client/vectors.vec", "threads": 2, "trust_pickle": True}
    assert make_plan(TaggerOptions, options | {"emission": "gaussian"}, {}).options == {
        "preset": "default",
        "seed": 0,
        "vectors": "vectors.vec",
        "states": 45,
        "emission": "gaussian",
        "variance": "shared",
        "learn_variance": False,
        "restarts": 4,
        "epochs": 6,
        "batch_size": 128,
        "learning_rate": 0.015,
        "explicit": False,
    }
    assert make_plan(ParserOptions, {}, AGAIN).options.items() >= (TRANSFER | {"seed": 7}).items()


def test_a_new_conditional_weight_replaces_the_saved_one():
    init = replace(PARSER, options=PARSER.options | {"conditional": 0.5})
    facts = AGAIN | {"init": init, "labels": TREES}
    assert outline(make_plan(ParserOptions, {}, facts).stages) == NO_NETWORK
    assert make_plan(ParserOptions, {"conditional": 1}, facts).options["conditional"] == 1


def test_a_callback_that_will_never_be_called_gets_a_note():
    [note] = make_plan(TaggerOptions, {"callback": print}, {"labels": TAGS}).notes
    assert note.startswith("ignoring `callback`")


@pytest.mark.parametrize(
    ("trainer", "options_type"),
    [(fs.train_tagger, TaggerOptions), (fs.train_parser, ParserOptions)],
)
def test_a_trainers_signature_and_help_show_every_option(trainer, options_type):
    _, *parameters = inspect.signature(trainer).parameters.values()
    expected = {field.name: field.default for field in fields(options_type)}
    assert {parameter.name: parameter.default for parameter in parameters} == expected
    assert all(f"\n    {name}: " in trainer.__doc__ for name in expected)

"""A description of a saved tagger or parser. It needs no Pyro model, so it suits any file."""

from ..corpus.tokenisation.settings import Tokenisation
from ..state import Json, State, without_prefix
from ..transfer.word_order import WordOrder
from .archive import FORMAT_VERSION
from .label_record import sentences_in


def describe(state: State) -> Json:
    """Return what a model is, what it was trained on, with which options, and what it contains."""
    meta, arrays = state
    tagger = None
    if "tagger" in meta:
        tagger = describe((meta["tagger"], without_prefix("tagger/", arrays)))
    tags = list(dict.fromkeys(meta["names"]))
    if tagger and all(map(str.isdecimal, tags)):
        tags = tagger["tags"]
    lexicon = meta.get("tagger", meta).get("lexicon")
    labelled = sentences_in(meta["label_fingerprints"])
    teacher = _teacher_of(meta) or {}
    description = {
        "kind": meta["kind"],
        "format_version": meta.get("format_version", FORMAT_VERSION),
        "model": _describe_model(state),
        "tags": tags,
        "network": teacher.get("kind"),
        "encoder": teacher.get("encoder"),
        "language": meta["cutting"].get("language"),
        "letters": meta["cutting"].get("letters"),
        "tokenisation": Tokenisation.from_json(meta["cutting"]).corrections.listed() or None,
        "trained_on": meta["corpus_size"] | {"labelled_sentences": len(labelled)},
        "options": meta["options"],
        "contains": {
            "word_types": len(lexicon["state"]["words"]) if lexicon else 0,
            "stored_sentences": len(meta.get("labelled", ())),
            "calibration": _calibrated_answers(meta),
            **_word_lists(meta),
        },
    }
    labellers = meta.get("labellers", [])
    if meta["kind"] == "parser":
        description["contains"]["scorers"] = [part["kind"] for part in meta["scorers"]]
        labellers = [*meta.get("tagger", {}).get("labellers", []), *labellers]
        description |= {"word_order": _word_order(meta), "tagger": tagger}
    description["contains"]["labellers"] = [part["kind"] for part in labellers]
    return description


def _describe_model(state: State) -> Json:
    meta, arrays = state
    model: Json = {"prior": "user's own", "emission": "user's own", "states": len(meta["names"])}
    architecture = meta["architecture"] or meta.get("zoo", {}).get("rest")
    if architecture:
        model |= {"prior": architecture["prior"], "emission": architecture["emission"]}
    if architecture and architecture["emission"] != "discrete":
        model |= {"dimensions": architecture["size"], "layers": architecture["layers"]}
    for place, (name, _) in meta.get("zoo", {}).get("parts", {}).items():
        model[place] = name
    return model | {
        "weights": sum(array.size for array in without_prefix("model/", arrays).values())
    }


def _calibrated_answers(meta: Json) -> list[str]:
    """Return those of "tags" and "heads" whose confidence is calibrated."""
    taught = _taught_tagger(meta)
    of_taught = taught["calibration"] if "teacher" in taught else {}
    return list(of_taught | meta["calibration"])


def _word_lists(meta: Json) -> Json:
    """Return the number of words in each list that guides the tags."""
    taught = _taught_tagger(meta)
    lists = [part["state"] for part in taught.get("scorers", ()) if part["kind"] == "word_list"]
    return {
        f"{state['source']}_words": len({word for word, *_ in state["entries"]}) for state in lists
    }


def _taught_tagger(meta: Json) -> Json:
    """Return the state of the tagger that has the network, if the model has one at all."""
    tagger = meta.get("tagger", meta)
    return tagger.get("ud_tagger", tagger)


def _teacher_of(meta: Json) -> Json | None:
    return _taught_tagger(meta).get("teacher")


def _word_order(meta: Json) -> Json | None:
    teacher = _teacher_of(meta)
    scorers = {scorer["kind"]: scorer["state"] for scorer in meta["scorers"]}
    network = scorers.get("arc_prior")
    if teacher and "teacher_arcs" in scorers:
        network = teacher["network"]
    if network is None:
        return None
    order = WordOrder(network["stated"], network["estimates"])
    return {"given": list(order.stated), "estimated": order.probable}

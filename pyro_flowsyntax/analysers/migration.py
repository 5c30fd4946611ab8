"""Bringing the contents of an older model file up to the present format.

Version 1 is version 2 without some optional entries. Version 3 adds the options and the lists of
scorers and labellers, and has fingerprints in place of the labelled sentences.
"""

import os
import warnings
from pathlib import Path

import numpy as np

from ..corpus import Sentence, write_corpus
from ..errors import InputError
from ..state import Arrays, Json, State, with_prefix, without_prefix
from ..structs.potentials import LEFT, RIGHT
from ..transfer.word_order import as_facts
from .archive import read_archive
from .label_record import fingerprints_of, texts_of

_PARSER_PARTS = "bias/", "arc_prior/", "relations/", "tagger/"


def migrate(state: State, version: int) -> State:
    """Return the state of a tagger or parser of format version 1 or 2, as version 3 has it."""
    meta, arrays = state
    labelled = tuple(_labelled_sentences(meta))
    meta = {"cutting": {"rules": 1}, "calibration": {}} | meta
    meta |= {
        "format_version": version,
        "labelled": labelled,
        "label_fingerprints": fingerprints_of(labelled, with_trees=meta["kind"] == "parser"),
        "label_texts": texts_of(labelled),
        "renamed_tags": {},
        "options": {},
        "corpus_size": {},
    }
    if meta["kind"] == "parser":
        return _migrate_parser(meta, arrays, version)
    return meta, arrays


def rescue_labelled_sentences(path: str | os.PathLike[str]) -> None:
    """If the model file at `path` holds labelled sentences, write them to a new file beside it.

    The file is about to be replaced by one that holds none, and may be the user's only copy.
    """
    try:
        meta = read_archive(path).meta
    except InputError:  # There is no model there.
        return
    sentences = _labelled_sentences(meta)
    of_parser = {sentence.words for sentence in sentences}
    sentences += [
        s for s in _labelled_sentences(meta.get("tagger", {})) if s.words not in of_parser
    ]
    if not sentences:
        return
    target, number = Path(f"{path}.labelled.conllu"), 1
    while target.exists():
        number += 1
        target = Path(f"{path}.labelled-{number}.conllu")
    write_corpus(sentences, target)
    warnings.warn(
        f"the older {path} held {len(sentences):,} labelled sentences, and the new one holds none; "
        f"they are now in {target}",
        stacklevel=3,
    )


def _labelled_sentences(meta: Json) -> list[Sentence]:
    return [
        Sentence(words).with_tags(tags).with_heads(heads, relations)
        for words, tags, heads, relations in meta.get("labelled", ())
    ]


def _migrate_parser(meta: Json, arrays: Arrays, version: int) -> State:
    new_arrays = {name: a for name, a in arrays.items() if not name.startswith(_PARSER_PARTS)}
    meta = meta | {"observes_tags": meta["reads_tags"], "column": meta["column"] or "xpos"}
    if "tagger" in meta:
        meta["tagger"], tagger_arrays = migrate(
            (meta["tagger"], without_prefix("tagger/", arrays)), version
        )
        new_arrays |= with_prefix("tagger/", tagger_arrays)

    bias = without_prefix("bias/", arrays)
    has_roles = any(table.any() for table in bias.values())
    parts: dict[str, list[tuple[str, Json, Arrays]]] = {"scorers": [], "labellers": []}
    if has_roles:
        parts["scorers"].append(("roles", {}, bias))
    if bias and "arc_prior" in meta:  # A parser without a bias ignored its prior over arcs.
        # These networks give heads alone, and took each estimated fact as certain.
        estimates = as_facts(meta["arc_prior"]["assumed"]).tolist()
        values = meta["arc_prior"] | {"estimates": estimates, "tags": [], "relations": []}
        parts["scorers"].append(("arc_prior", values, without_prefix("arc_prior/", arrays)))
    if bias and meta["length_penalty"]:
        parts["scorers"].append(("length_penalty", {"nats": meta["length_penalty"]}, {}))
    if "relations" in meta:
        parts["labellers"].append(
            ("relations", meta["relations"], without_prefix("relations/", arrays))
        )
    for name, listed in parts.items():
        meta[name] = [{"kind": kind, "state": values} for kind, values, _ in listed]
        for index, (_, _, part_arrays) in enumerate(listed):
            new_arrays |= with_prefix(f"{name}/{index}/", part_arrays)

    # These files have no options, but their scorers show those that a new round of labels needs.
    if "arc_prior" in meta:
        word_order = meta["arc_prior"]["stated"]
        meta["options"] = {"start": "transfer", "heads": "content", "word_order": word_order}
    elif has_roles:
        meta["options"] = {"start": "roles", "heads": _head_convention(bias["attachment"])}
    elif "labels" in meta["history"]:  # Labelled heads have replaced the preferences.
        meta["options"] = {"start": "roles"}
    else:
        meta["options"] = {"start": "paper"}
    return meta, new_arrays


def _head_convention(attachment: np.ndarray) -> str:
    """Tell from the role preferences [K, 2 sides, 2 valences, K] whether function words are heads.

    A head's score for a later dependent averages -4 × leaf over the two sides, where leaf is how
    surely its class is a leaf. With content heads, a dependent's scores on the two sides differ
    by at most 3 × leaf. Only a function word that heads its phrase has a larger difference.
    """
    left, right = attachment[:, LEFT, 1], attachment[:, RIGHT, 1]  # [K head, K dependent]
    leaf = -(left + right)[:, 0] / 8
    difference = np.abs(left - right)[0]
    return "function" if (difference > 3 * leaf + 1e-3).any() else "content"

"""`flowsyntax info`."""

import json
import textwrap

from ..state import Json
from .shared import AsJson, Model, check_paths

_MOST_RULES = 20  # of each kind of correction to the tokeniser; --json gives them all


def info(model: Model, as_json: AsJson = False) -> None:
    """Describe a model: what it is, what it was trained on, its options and its contents."""
    check_paths([model])
    from ..analysers.storage import describe_file

    description = describe_file(model)
    if as_json:
        print(json.dumps(description))
        return
    print(*_lines(description), sep="\n")
    if description.get("tagger"):
        print("\nIt was built on this tagger:", *_lines(description["tagger"]), sep="\n")


def _lines(description: Json) -> list[str]:
    lines = []
    for name, value in description.items():
        if name == "tagger" or value in (None, []):
            continue
        if name == "tokenisation":
            value = {kind: _shortened(rules) for kind, rules in value.items()}
        label = f"{name.replace('_', ' ') + ':':<16}"
        text = _printable(_as_text(value)) or "not recorded"
        lines += textwrap.wrap(text, 100, initial_indent=label, subsequent_indent=" " * len(label))
    return lines


def _shortened(rules: list[str]) -> list[str]:
    if len(rules) <= _MOST_RULES:
        return rules
    return [*rules[:_MOST_RULES], f"and {len(rules) - _MOST_RULES:,} more"]


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={_as_text(item) or 'none'}" for name, item in value.items())
    if isinstance(value, list):
        return " ".join(map(str, value))
    return str(value)


def _printable(text: str) -> str:
    """A control character from someone else's file would be an order to the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)

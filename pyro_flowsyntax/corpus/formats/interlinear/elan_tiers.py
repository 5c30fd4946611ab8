"""The tiers of an ELAN file, with each annotation linked to the one that it describes.

pympi is not used, since it opens only plain files by path, and only those that name their schema.
"""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from xml.etree.ElementTree import Element, ParseError, fromstring

from ....errors import InputError
from ..column_kinds import has_several_words
from ..source import Source
from ..voting import fraction
from .roles import Role, name_parts, role_of
from .utterances import MAX_FILE_CHARACTERS

_MOST_TIERS = 300
_INITIAL = re.compile(r"^([A-Z])[_-]")  # of a speaker, as in A_Transcription
_NO_SPEECH = re.compile(r"%ignore%|<p:[^<>]*>")  # SayMore's mark for a segment to skip, and a pause


@dataclass(eq=False)
class Annotation:
    """A value on a tier. Its times are in milliseconds, and are its parent's if it has none."""

    tier: "Tier"
    value: str
    start: float = 0
    end: float = 0
    parent: "Annotation | None" = None
    children: list["Annotation"] = field(default_factory=list)


@dataclass(eq=False)
class Tier:
    """A row of annotations, in their order.

    Attributes:
        name: Its name in the file, which usually includes its speaker's.
        speaker: Its participant, or "".
        kind: The name of its linguistic type.
        declared_language: Its content language, or "".
    """

    name: str
    speaker: str
    kind: str
    declared_language: str
    parent: "Tier | None" = None
    annotations: list[Annotation] = field(default_factory=list)

    @cached_property
    def short_name(self) -> str:
        """The name without the speaker's."""
        name = _INITIAL.sub("", self.name.partition("@")[0])
        if self.speaker:
            name = re.sub(rf"(?<![^\W_]){re.escape(self.speaker)}(?![^\W_])", "", name)
        return name.strip(" _-.")

    @cached_property
    def role(self) -> Role:
        """What the tier holds, by its name or else by its type's."""
        role = role_of(self.short_name)
        # In files for FLEx, this is the name of the translation.
        if role is Role.GLOSS and "phrase" in name_parts(self.name):
            return Role.TRANSLATION
        role_of_type = role_of(self.kind)
        if role_of_type is Role.TRANSLATION and role is Role.TEXT:  # as in "text-en"
            return Role.TRANSLATION
        return role_of_type if role is Role.UNKNOWN else role

    @cached_property
    def language(self) -> str:
        """The code of the content language, which may end the name, as in ft-en, or ""."""
        ending = re.fullmatch(r"(?:.*gls|ft|translation)[-_]([a-z]{2,3})", self.short_name)
        declared = "" if self.declared_language == "und" else self.declared_language
        return declared or (ending[1] if ending else "")

    @cached_property
    def holds_words(self) -> bool:
        """Whether the tier divides its parent's annotations into single words or morphemes."""
        parents = {annotation.parent for annotation in self.annotations}
        divides = len(parents) < len(self.annotations)
        values = [annotation.value for annotation in self.annotations]
        share_of_words = fraction(not has_several_words(value) for value in values)
        if self.role in (Role.WORDS, Role.MORPHEMES) or "word" in name_parts(self.name):
            return self.parent is not None and share_of_words > 0.5
        return self.parent is not None and divides and share_of_words > 0.9

    @cached_property
    def example(self) -> str:
        """The first value, or "" if the tier is empty."""
        return next((annotation.value for annotation in self.annotations if annotation.value), "")


def read_tiers(source: Source) -> list[Tier]:
    """Return the file's tiers, each after its parent."""
    text = source.whole_text(MAX_FILE_CHARACTERS, "divide the recording into several files")
    try:
        document = fromstring(text.lstrip())
    except ParseError as error:
        raise InputError(f"{source.name} is not well-formed XML: {error}") from None
    if document.tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"{source.name} is XML, but not a file of ELAN")

    elements = document.findall("TIER")
    if len(elements) > _MOST_TIERS:
        raise InputError(f"{source.name} has more tiers than the limit of {_MOST_TIERS}")
    if len({element.get("TIER_ID") for element in elements}) < len(elements):
        raise InputError(f"{source.name} has two tiers of one name")
    times = _read_times(document)
    by_id: dict[str | None, Annotation] = {}
    tiers: list[Tier] = []
    pending: list[tuple[Element, Tier | None]]
    pending = [(element, None) for element in elements if not element.get("PARENT_REF")]
    while pending:
        element, parent = pending.pop(0)
        name = element.get("TIER_ID", "")
        initial = _INITIAL.match(name)
        speaker = element.get("PARTICIPANT") or (initial[1] if initial else name.partition("@")[2])
        kind, language = element.get("LINGUISTIC_TYPE_REF", ""), element.get("LANG_REF", "")
        tier = Tier(name, speaker or (parent.speaker if parent else ""), kind, language, parent)
        _read_annotations(element, tier, times, by_id)
        tiers.append(tier)
        elements.remove(element)
        pending += [(child, tier) for child in elements if name and child.get("PARENT_REF") == name]
    if elements:
        raise InputError(
            f"{source.name} lacks the parent of the tier {elements[0].get('TIER_ID')!r}"
        )
    return tiers


def containing(annotation: Annotation, candidates: list[Annotation]) -> Annotation | None:
    """Return the candidate that spans the annotation's midpoint. They must be sorted by time."""
    middle = (annotation.start + annotation.end) / 2
    index = bisect_right(candidates, middle, key=lambda candidate: candidate.start) - 1
    return candidates[index] if index >= 0 and middle <= candidates[index].end else None


def _read_times(document: Element) -> dict[str | None, float]:
    """Return each time slot's time. One that has none is put just after the slot before it."""
    times = {}
    time = 0.0
    for slot in document.iterfind("TIME_ORDER/TIME_SLOT"):
        value = slot.get("TIME_VALUE", "")
        time = float(value) if value.isdecimal() else time + 0.001
        times[slot.get("TIME_SLOT_ID")] = time
    return times


def _read_annotations(
    element: Element,
    tier: Tier,
    times: dict[str | None, float],
    by_id: dict[str | None, Annotation],
) -> None:
    """Fill the tier. An annotation names its parent, or else lies within it in time."""
    for item in _in_order(element.findall("ANNOTATION/*")):
        value = _NO_SPEECH.sub("", item.findtext("ANNOTATION_VALUE", ""))
        annotation = Annotation(tier, " ".join(value.split()))
        parent = by_id.get(item.get("ANNOTATION_REF", ""))
        if parent is not None:
            annotation.start, annotation.end = parent.start, parent.end
        else:
            annotation.start = times.get(item.get("TIME_SLOT_REF1"), 0)
            annotation.end = times.get(item.get("TIME_SLOT_REF2"), 0)
            parent = containing(annotation, tier.parent.annotations) if tier.parent else None
        annotation.parent = parent if parent and parent.tier is tier.parent else None
        tier.annotations.append(annotation)
        by_id[item.get("ANNOTATION_ID")] = annotation

    tier.annotations.sort(key=lambda annotation: annotation.start)
    for annotation in tier.annotations:
        if annotation.parent is not None:
            annotation.parent.children.append(annotation)


def _in_order(items: list[Element]) -> list[Element]:
    """Return a tier's elements so that each follows the one that it names as its predecessor."""
    next_of = {item.get("PREVIOUS_ANNOTATION"): item for item in items}
    next_of.pop(None, None)
    ordered = []
    for first in items:
        item = None if first.get("PREVIOUS_ANNOTATION") else first
        while item is not None:
            ordered.append(item)
            item = next_of.pop(item.get("ANNOTATION_ID"), None)
    return ordered if len(ordered) == len(items) else items

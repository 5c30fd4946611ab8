"""Reading ELAN's .eaf files: choosing the transcription, and gathering what describes it."""

from collections.abc import Iterable, Iterator

from ..source import Reading, Source
from .elan_tiers import Annotation, Tier, containing, read_tiers
from .roles import Role, find_field, role_of
from .sentences import as_sentences
from .utterances import Layer, Utterance, Word, group_morphemes, tier_error


def read_elan(source: Source) -> Reading:
    """Read every speaker's transcription, or the tiers that `field` names, in order of time."""
    tiers = read_tiers(source)
    filled = [tier for tier in tiers if any(annotation.value for annotation in tier.annotations)]
    if not filled:
        return Reading("ELAN", iter(()))
    chosen = _choose_tiers(filled, source)

    reader = _UtteranceReader(source.name)
    timed = [pair for tier in chosen for pair in reader.read(tier, _unlinked(tier, filled, chosen))]
    timed.sort(key=lambda pair: pair[0])
    unread = [repr(tier.name) for tier in filled if tier not in reader.used_tiers]
    if unread:
        source.warn(f"not reading the tiers {', '.join(unread)}; `field` names the tiers of text")
    names = ", ".join(repr(tier.name) for tier in chosen)
    utterances = [utterance for _, utterance in timed]
    return Reading(f"ELAN, with the text of {names}", as_sentences(utterances, source))


def _choose_tiers(tiers: list[Tier], source: Source) -> list[Tier]:
    """Return the tiers of transcription. Without `field`, each speaker must have just one."""
    requested = source.options.field
    if requested is not None:
        names = find_field(requested, [tier.name for tier in tiers])
        chosen = [tier for tier in tiers if tier.name in names or tier.short_name == requested]
        is_clear = bool(chosen)
    else:
        chosen = _likeliest_tiers(tiers)
        speakers = {tier.speaker for tier in chosen} - {""}
        is_clear = len(chosen) == 1 or len(speakers) == len(chosen) > 0
    if not is_clear:
        examples = {tier.name: next(a.value for a in tier.annotations if a.value) for tier in tiers}
        raise tier_error(source, "tier", examples)
    return chosen


def _likeliest_tiers(tiers: list[Tier]) -> list[Tier]:
    of_sentences = [tier for tier in tiers if not _is_under_words(tier)]
    texts = [tier for tier in of_sentences if role_of(tier.short_name) is Role.TEXT]
    # A tier may be named after its speaker or its language. It then depends on none but a label.
    unnamed = [
        tier
        for tier in of_sentences
        if tier.role in (Role.UNKNOWN, Role.WORDS, Role.TEXT)
        and (tier.parent is None or tier.parent.role is Role.REFERENCE)
    ]
    words = [tier for tier in tiers if tier.holds_words and tier.role in (Role.TEXT, Role.WORDS)]
    return texts or unnamed or words


def _is_under_words(tier: Tier | None) -> bool:
    """Return whether the tier holds words, or describes them."""
    return tier is not None and (tier.holds_words or _is_under_words(tier.parent))


def _unlinked(text_tier: Tier, tiers: list[Tier], chosen: list[Tier]) -> list[Tier]:
    """Return the speaker's translations, glosses and notes that only time ties to the text."""
    return [
        tier
        for tier in tiers
        if tier.parent is None
        and tier not in chosen
        and not any(other.parent is tier for other in tiers)
        and tier.role in (Role.TRANSLATION, Role.GLOSS, Role.NOTE)
        and tier.speaker in ("", text_tier.speaker)
    ]


class _UtteranceReader:
    """Gathers the annotations of utterances, and remembers which tiers they came from."""

    def __init__(self, file_name: str) -> None:
        self.file_name = file_name
        self.used_tiers: set[Tier] = set()

    def read(self, text_tier: Tier, unlinked: list[Tier]) -> Iterator[tuple[float, Utterance]]:
        """Yield each utterance of a tier with its starting time."""
        sentence_tier = text_tier
        while sentence_tier.parent is not None and _is_under_words(sentence_tier):
            sentence_tier = sentence_tier.parent
        simultaneous: dict[Annotation | None, list[Annotation]] = {}
        for tier in unlinked:
            for annotation in tier.annotations:
                sentence = containing(annotation, sentence_tier.annotations)
                simultaneous.setdefault(sentence, []).append(annotation)

        self.used_tiers.add(text_tier)
        for sentence in sentence_tier.annotations:
            family = list(_with_descendants([_top_of(sentence)])) + simultaneous.get(sentence, [])
            yield sentence.start, self._read_utterance(text_tier, family, sentence.start)

    def _read_utterance(self, text_tier: Tier, family: list[Annotation], start: float) -> Utterance:
        minutes, seconds = divmod(start / 1000, 60)
        location = f"{self.file_name}:{text_tier.name} at {minutes:.0f}m{seconds:.1f}s"
        text = " ".join(annotation.value for annotation in family if annotation.tier is text_tier)

        word_tier = text_tier if text_tier.holds_words else _word_tier_in(family)
        units = [annotation for annotation in family if annotation.tier is word_tier]
        in_words = set(_with_descendants(units))
        others = [a for a in family if a not in in_words and a.tier is not text_tier]
        utterance = Utterance(location, text, self._layers(others), self._words(units))
        if text_tier.speaker:
            utterance.layers.append(Layer("speaker", Role.NOTE, [text_tier.speaker]))
        return utterance

    def _words(self, units: list[Annotation]) -> list[Word]:
        """Return the words that the annotations of a tier of words or of morphemes make."""
        units = [unit for unit in units if unit.value]
        self.used_tiers.update(unit.tier for unit in units)
        if not units or units[0].tier.role is not Role.MORPHEMES:
            return [Word(u.value, self._layers(_with_descendants(u.children))) for u in units]
        words = []
        for group in group_morphemes([unit.value for unit in units]):
            morphemes = [units[index] for index in group]
            form = "".join(morpheme.value.strip("-=") for morpheme in morphemes) or "-"
            words.append(Word(form, self._layers(_with_descendants(morphemes))))
        return words

    def _layers(self, annotations: Iterable[Annotation]) -> list[Layer]:
        values: dict[Tier, list[str]] = {}
        for annotation in annotations:
            values.setdefault(annotation.tier, []).append(annotation.value)
        self.used_tiers.update(values)
        return [
            Layer(t.short_name or t.name, t.role, values[t], _is_under_morphemes(t), t.language)
            for t in values
        ]


def _top_of(annotation: Annotation) -> Annotation:
    """Return the highest ancestor that stands for this sentence alone, such as its label."""
    while annotation.parent is not None:
        siblings = [other for other in annotation.parent.children if other.tier is annotation.tier]
        if len(siblings) > 1:
            break
        annotation = annotation.parent
    return annotation


def _with_descendants(annotations: list[Annotation]) -> Iterator[Annotation]:
    for annotation in annotations:
        yield annotation
        yield from _with_descendants(annotation.children)


def _word_tier_in(family: list[Annotation]) -> Tier | None:
    """Return the highest tier of words among the annotations, or else one of morphemes."""
    tiers = [annotation.tier for annotation in family if annotation.tier.holds_words]
    for roles in (Role.WORDS, Role.TEXT, Role.UNKNOWN), (Role.MORPHEMES,):
        for tier in tiers:
            if tier.role in roles and not _is_under_words(tier.parent):
                return tier
    return None


def _is_under_morphemes(tier: Tier | None) -> bool:
    return tier is not None and (tier.role is Role.MORPHEMES or _is_under_morphemes(tier.parent))

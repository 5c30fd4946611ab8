"""Reading ELAN's .eaf files: choosing the transcription, and gathering what describes it."""

from collections.abc import Iterable, Iterator

from ..column_kinds import has_several_words
from ..source import Reading, Source
from ..voting import most
from .elan_tiers import Annotation, Tier, containing, read_tiers
from .roles import Role, find_field, name_parts, role_of
from .sentences import as_sentences
from .utterances import Layer, Utterance, Word, group_morphemes, letters_of, tier_error, word_of


def read_elan(source: Source) -> Reading:
    """Read every speaker's transcription, or the tiers that `field` names, in order of time."""
    tiers = read_tiers(source)
    if not any(tier.example for tier in tiers):
        return Reading("ELAN", iter(()))
    chosen = _choose_tiers(tiers, source)

    reader = _UtteranceReader(source.name)
    timed = [pair for tier in chosen for pair in reader.read(tier, _unlinked(tier, tiers, chosen))]
    timed.sort(key=lambda pair: pair[0])
    unread = [
        repr(tier.name)
        for tier in tiers
        if any(
            annotation.value and annotation not in reader.used for annotation in tier.annotations
        )
    ]
    if unread:
        source.warn(f"not reading what belongs to no sentence or word, in {', '.join(unread)}")
    names = ", ".join(repr(tier.name) for tier in chosen)
    utterances = [utterance for _, utterance in timed]
    return Reading(f"ELAN, with the text of {names}", as_sentences(utterances, source))


def _choose_tiers(tiers: list[Tier], source: Source) -> list[Tier]:
    """Return the tiers of transcription: those that `field` names, or those beyond doubt."""
    requested = source.options.field
    if requested is not None:
        names = find_field(requested, [tier.name for tier in tiers])
        chosen = [tier for tier in tiers if tier.name in names or tier.short_name == requested]
    else:
        chosen = [tier for tier in _possible_transcriptions(tiers) if tier.example]
        if len(chosen) > 1 and not _differ_only_in_speaker(chosen):
            chosen = []
    if not chosen:
        raise tier_error(source, "tier", {tier.name: tier.example for tier in tiers})
    return chosen


def _possible_transcriptions(tiers: list[Tier]) -> list[Tier]:
    """Return the tiers that may hold the language's own text. Some of them may be empty."""
    named_as_text = []
    other_top_tiers = []  # These may be named after their speaker or their language.
    for tier in tiers:
        if _is_under_words(tier):
            continue
        is_top_tier = tier.parent is None or tier.parent.role is Role.REFERENCE
        # A tier's type is not enough, since one such as "utterance" often serves for all.
        if tier.role is Role.TEXT and role_of(tier.short_name) is Role.TEXT:
            named_as_text.append(tier)
        elif is_top_tier and tier.role in (Role.UNKNOWN, Role.WORDS, Role.TEXT):
            other_top_tiers.append(tier)

    if named_as_text:  # If "Swahili" holds sentences too, then "Text" may be their translation.
        return named_as_text + [tier for tier in other_top_tiers if _holds_phrases(tier)]
    words = [tier for tier in tiers if tier.holds_words and tier.role in (Role.TEXT, Role.WORDS)]
    return [tier for tier in other_top_tiers if tier.example] or words


def _holds_phrases(tier: Tier) -> bool:
    values = [annotation.value for annotation in tier.annotations if annotation.value]
    return most(map(has_several_words, values))


def _differ_only_in_speaker(tiers: list[Tier]) -> bool:
    speakers = {tier.speaker for tier in tiers if tier.speaker}
    names = {tuple(name_parts(tier.short_name)) for tier in tiers}
    return len(speakers) == len(tiers) and len(names) == 1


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
    """Gathers the annotations of utterances, and remembers which it has used."""

    def __init__(self, file_name: str) -> None:
        self.file_name = file_name
        self.used: set[Annotation] = set()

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

        for sentence in sentence_tier.annotations:
            family = list(_with_descendants([_top_of(sentence)])) + simultaneous.get(sentence, [])
            texts = [annotation for annotation in family if annotation.tier is text_tier]
            if any(annotation.value for annotation in texts):
                yield sentence.start, self._read_utterance(texts, family)

    def _read_utterance(self, texts: list[Annotation], family: list[Annotation]) -> Utterance:
        """Return the utterance that `texts` spell, and the rest of `family` describes."""
        self.used.update(texts)
        text_tier = texts[0].tier
        minutes, seconds = divmod(texts[0].start / 1000, 60)
        location = f"{self.file_name}:{text_tier.name} at {minutes:.0f}m{seconds:.1f}s"
        text = " ".join(annotation.value for annotation in texts)

        word_tier = text_tier if text_tier.holds_words else _word_tier_in(family)
        units = [annotation for annotation in family if annotation.tier is word_tier]
        in_words = set(_with_descendants(units))
        others = [a for a in family if a not in in_words and a.tier is not text_tier]
        utterance = Utterance(location, text, self._layers(others), self._words(units, text))
        if text_tier.speaker:
            utterance.layers.append(Layer("speaker", Role.NOTE, [text_tier.speaker]))
        return utterance

    def _words(self, units: list[Annotation], text: str) -> list[Word]:
        """Return the words that the annotations of a tier of words or of morphemes make."""
        units = [unit for unit in units if unit.value]
        self.used.update(units)
        if not units or units[0].tier.role is not Role.MORPHEMES:
            return [Word(u.value, self._layers(_with_descendants(u.children))) for u in units]
        words = []
        forms = [unit.value for unit in units]
        for group in _group_by_spelling(forms, text) or group_morphemes(forms):
            morphemes = [units[index] for index in group]
            form = word_of(morpheme.value for morpheme in morphemes) or "-"
            words.append(Word(form, self._layers(_with_descendants(morphemes))))
        return words

    def _layers(self, annotations: Iterable[Annotation]) -> list[Layer]:
        values: dict[Tier, list[str]] = {}
        for annotation in annotations:
            values.setdefault(annotation.tier, []).append(annotation.value)
            self.used.add(annotation)
        return [
            Layer(t.short_name or t.name, t.role, values[t], _is_under_morphemes(t), t.language)
            for t in values
        ]


def _group_by_spelling(morphemes: list[str], text: str) -> list[list[int]] | None:
    """Return the indices of each word's morphemes, if they spell the text.

    >>> _group_by_spelling(["wa", "toto", "ka"], "Watoto, ka!")
    [[0, 1], [2]]
    """
    groups = []
    index = 0
    for word in filter(None, map(letters_of, text.split())):
        start, spelled = index, ""
        while index < len(morphemes) and len(spelled) < len(word):
            spelled += letters_of(morphemes[index])
            index += 1
        if spelled != word:
            return None
        groups.append(list(range(start, index)))
    return groups if index == len(morphemes) else None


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

"""Making sentences of utterances, with their glosses and translations written as UD writes them."""

import itertools
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from ...punctuation import is_punctuation
from ...rows import LEMMA, MISC, XPOS, Row, as_label, as_misc_text, new_row, with_misc_value
from ...sentence import Sentence, comments_of, from_rows, with_more_comments
from ...surface import text_of
from ...tokenisation.tokens import locate
from ..prose import read_utterance
from ..source import Source
from .roles import Role, name_parts
from .utterances import AFFIX_MARKS, Layer, Utterance, Word, are_hyphenated, letters_of

Span = tuple[int, int]  # of characters in a sentence's text

_LEAST_LIKENESS = 0.7  # the share of letters that two spellings of one word have in common
# These comments have a meaning of their own in CoNLL-U.
_RESERVED_COMMENTS = ("text", "sent_id", "newdoc", "newpar", "rank", "generator", "parallel_id")


def as_sentences(utterances: Iterable[Utterance], source: Source) -> Iterator[Sentence]:
    """Yield a sentence for each utterance that has any words."""
    tokenisation = source.options.tokenisation
    rules_alone = tokenisation.without_corrections()
    for utterance in utterances:
        # Words that the linguist has divided are kept, whatever a model has learned of tokens.
        settings = rules_alone if utterance.words else tokenisation
        sentence = read_utterance(utterance.text, utterance.location, source.sentence_ids, settings)
        if sentence is not None:
            yield _annotated(sentence, utterance)


def _annotated(sentence: Sentence, utterance: Utterance) -> Sentence:
    text = text_of(sentence)
    spans = _find_words(utterance.words, text) if utterance.words else None
    if spans is None:
        layers = utterance.layers + _as_lines(utterance.words)
        return with_more_comments(sentence, _comments(layers))

    tokens = [(start, end) for start, end, _ in locate(sentence, text)]
    word_at = {}
    for index, span in spans.items():
        word = utterance.words[index]
        bare_span = span if word.is_exact else _without_punctuation(span, tokens, text)
        if bare_span:
            word_at[bare_span] = word

    rows = []
    for number, (start, end) in enumerate(_with_words_whole(tokens, list(word_at)), 1):
        row = new_row(number, text[start:end])
        if (start, end) in word_at:
            _write_layers(row, word_at[start, end].layers)
        if text[end] != " ":
            row[MISC] = with_misc_value(row[MISC], "SpaceAfter", "No")
        rows.append(row)
    comments = [*comments_of(sentence), *_comments(utterance.layers)]
    annotated = from_rows(rows, comments, utterance.location)
    annotated.cutting = sentence.cutting
    return annotated


def _find_words(words: list[Word], text: str) -> dict[int, Span] | None:
    """Return where each word is in the text, by its index, or None if the tiers do not match."""
    spans = {}
    end = 0
    for index, word in enumerate(words):
        form = " ".join(word.form.split())
        start = _start_of_next_word(form, text, end)
        if start is None:
            break
        end = start + len(form)
        spans[index] = start, end
    if len(spans) == len(words) and not letters_of(text[end:]):
        return spans
    return _find_similar_words(words, text)


def _start_of_next_word(form: str, text: str, offset: int) -> int | None:
    """Return where `form` starts, in any case, if only marks and spaces part it from `offset`."""
    for start in range(offset, len(text)):
        if text[start] == " ":
            continue
        piece = text[start : start + len(form)]
        # Comparing first saves compiling a pattern for nearly every word.
        if piece == form or re.fullmatch(re.escape(form), piece, re.IGNORECASE):
            return start
        if text[start].isalnum():
            return None
    return None


def _find_similar_words(words: list[Word], text: str) -> dict[int, Span] | None:
    """As `_find_words`, for a text that has more words than the other tier, or other spellings."""
    pieces = list(re.finditer(r"\S+", text))
    spans = {}
    for index, word in enumerate(words):
        values = [value for layer in word.layers for value in layer.values]
        if not letters_of("".join([word.form, *values])):
            continue  # Punctuation that has no annotation need not be found.
        # The most similar of the next few pieces is taken, to pass over a hesitation in the text.
        likeness = [_likeness(word.form, piece[0]) for piece in pieces[:3]]
        if not likeness or max(likeness) < _LEAST_LIKENESS:
            return None
        best = likeness.index(max(likeness))
        spans[index] = pieces[best].span()
        del pieces[: best + 1]
    return spans


def _likeness(first: str, second: str) -> float:
    return SequenceMatcher(None, letters_of(first)[:50], letters_of(second)[:50]).ratio()


def _without_punctuation(span: Span, tokens: list[Span], text: str) -> Span | None:
    """Return the span without the punctuation at its ends, or None if it is several marks."""
    inside = [(start, end) for start, end in tokens if start < span[1] and end > span[0]]
    words = [(start, end) for start, end in inside if not is_punctuation(text[start:end])]
    if not words:
        return span if len(inside) == 1 else None
    return max(span[0], words[0][0]), min(span[1], words[-1][1])


def _with_words_whole(tokens: list[Span], words: list[Span]) -> list[Span]:
    """Return the spans of the words, and of what is left of the tokens between them."""
    in_words = {index for start, end in words for index in range(start, end)}
    spans = list(words)
    for start, end in tokens:
        for is_in_word, indices in itertools.groupby(range(start, end), in_words.__contains__):
            if not is_in_word:
                run = list(indices)
                spans.append((run[0], run[-1] + 1))
    return sorted(spans)


def _write_layers(row: Row, layers: list[Layer]) -> None:
    """Write a word's tag and lemma in their columns, and all else in MISC."""
    morphemes = next((layer.values for layer in layers if layer.role is Role.MORPHEMES), [])
    used_keys = set()
    for layer in sorted(layers, key=lambda layer: layer.of_morphemes):
        if not any(layer.values):
            continue
        if layer.role is Role.TAG and row[XPOS] == "_":
            row[XPOS] = as_label(_value_of_stem(layer.values, morphemes))
            if len(layer.values) == 1:
                continue
        if layer.role is Role.LEMMA and row[LEMMA] == "_" and len(layer.values) == 1:
            row[LEMMA] = " ".join(layer.values[0].split())
            continue
        key = _usual_key(layer)
        if key is None or key in used_keys:
            key = "".join(map(str.capitalize, name_parts(layer.tier))) or "Tier"
        while key in used_keys:
            key += "2"
        used_keys.add(key)
        row[MISC] = with_misc_value(row[MISC], key, as_misc_text(_joined(layer.values)))


def _usual_key(layer: Layer) -> str | None:
    """Return the key in MISC that UD's treebanks use for such a layer, if they have one."""
    if layer.role is Role.GLOSS:
        return "MGloss" if layer.of_morphemes else "Gloss"
    return "MSeg" if layer.role is Role.MORPHEMES else None


def _value_of_stem(values: list[str], morphemes: list[str]) -> str:
    """Return the value of the morphemes that have no affix's mark, or "" if they differ."""
    if len(values) == 1:
        return values[0]
    forms = morphemes if len(morphemes) == len(values) else values
    of_stems = {
        value
        for form, value in zip(forms, values, strict=True)
        if not form.startswith(AFFIX_MARKS) and not form.endswith(AFFIX_MARKS)
    }
    return of_stems.pop() if len(of_stems) == 1 else ""


def _joined(values: list[str]) -> str:
    """Join the values of a word's morphemes, with one hyphen or = between them.

    >>> _joined(["ki-", "tabu"]), _joined(["dog", "PL", "=TOP"]), _joined(["go", ""])
    ('ki-tabu', 'dog-PL=TOP', 'go-_')
    """
    text = ""
    for value in values:
        value = value or "_"
        if text.endswith(AFFIX_MARKS) and value.startswith(AFFIX_MARKS):
            value = value[1:]
        needs_hyphen = text and not are_hyphenated(text, value)
        text += f"-{value}" if needs_hyphen else value
    return text


def _as_lines(words: list[Word]) -> list[Layer]:
    """Return words that do not match the text, and each of their tiers, as a line of values."""
    lines = {"words": [word.form for word in words]}
    for word in words:
        for layer in word.layers:
            lines.setdefault(layer.tier, []).append(_joined(layer.values))
    return [Layer(tier, Role.UNKNOWN, values) for tier, values in lines.items()]


def _comments(layers: list[Layer]) -> list[str]:
    """Return a comment for each layer. UD names a translation by its language, as in `text_en`."""
    comments = []
    has_several_translations = [layer.role for layer in layers].count(Role.TRANSLATION) > 1
    for layer in layers:
        value = " ".join(" ".join(layer.values).split())
        key = re.sub(r"[\s=]+", "_", layer.tier.strip())
        if layer.role is Role.TRANSLATION and layer.language:
            key = "_".join(["text", *layer.language.split()])
        elif layer.role is Role.TRANSLATION:
            key = f"translation_{key}" if has_several_translations else "translation"
        elif key.startswith(_RESERVED_COMMENTS):
            key = f"tier_{key}"
        if value:
            comments.append(f"# {key} = {value}")
    return comments

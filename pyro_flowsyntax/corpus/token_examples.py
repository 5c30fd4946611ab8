"""Setting the tokens of each labelled sentence beside those that we would have found in its text.

That needs the text with its spaces, which a corrected file may no longer show: the user may have
forgotten SpaceAfter=No, or removed `# text`. So the sentence is first sought in the training text.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise

import regex

from .sentence import PlainText, Sentence, plain_text
from .surface import (
    WrittenToken,
    characters_of,
    text_of,
    written_tokens,
)
from .tokenisation.corrections import Corrections
from .tokenisation.letters import mask_letters
from .tokenisation.settings import Tokenisation
from .tokenisation.tokens import Example, Token, composed, fold, locate
from .tokenisation.word_breaks import word_spans
from .tokenisation.word_dividers import with_single_spaces

_PROCLITIC = regex.compile(r"\w+(?!\.)\p{P}")
_ENCLITIC = regex.compile(r"(?!\.)\p{P}\w+")
_LONGEST_SENTENCE = 2000  # characters; a longer one teaches nothing, to keep learning quick
_MOST_WORDS = 4  # of a multiword token whose range the user did not write


class Survey:
    """What one pass over the training text finds out, to learn from the labelled sentences.

    Attributes:
        labelled: The labelled sentences.
        tokens: How often the text has each token, before any correction.
        originals: The labelled sentences as the plain text has them, by their characters.
        tokenisation: The settings with which running text was read, if there is any.
        has_tokenised_text: Whether there are lines of words with spaces between them.
    """

    def __init__(self, labelled: Iterable[Sentence]) -> None:
        self.labelled = [s for s in labelled if len(text_of(s)) <= _LONGEST_SENTENCE]
        self.tokens: Counter[str] = Counter()
        self.originals: dict[str, PlainText] = {}
        self.tokenisation: Tokenisation | None = None
        self.has_tokenised_text = False
        self._sought = {characters_of(text_of(sentence)) for sentence in self.labelled}

    def add(self, sentence: Sentence) -> None:
        """Take in a sentence of the training text."""
        plain = plain_text(sentence)
        self.tokens.update(plain.tokens if plain else sentence.words)
        if plain is None:
            return
        if plain.is_running_text:
            self.tokenisation = self.tokenisation or sentence.cutting
        else:
            self.has_tokenised_text = True
        characters = characters_of(plain.text)
        if characters in self._sought:
            self.originals.setdefault(characters, plain)


def learn_corrections(survey: Survey, tokenisation: Tokenisation) -> Corrections:
    """Return the corrections that the labelled sentences make to the rules of `tokenisation`."""
    vocabulary: Counter[str] = Counter()
    for token, count in survey.tokens.items():
        vocabulary[fold(token)] += count
    # If another tool has tokenised the text, we cannot tell what it does with other sentences.
    uses_our_rules = survey.tokenisation is not None or not survey.has_tokenised_text

    examples = []
    in_tokenised_text = False
    for sentence in survey.labelled:
        original = survey.originals.get(characters_of(text_of(sentence)))
        if original is not None:
            example = _example_in_the_text(sentence, original)
            is_corrected = example.predicted != example.gold
            in_tokenised_text |= is_corrected and not original.is_running_text
            examples.append(example)
        elif uses_our_rules:
            examples.append(_example_from_elsewhere(sentence, vocabulary, tokenisation))
    corrections = Corrections.learn(examples, vocabulary)
    return replace(corrections, in_tokenised_text=in_tokenised_text and bool(corrections))


def _example_in_the_text(sentence: Sentence, original: PlainText) -> Example:
    forms, raw_text, _ = original
    text = ""
    for start, end, _ in locate(forms, raw_text):
        text += composed(raw_text[start:end]) + " " * (raw_text[end : end + 1] == " ")
    predicted = locate(map(composed, forms), text)
    return Example(text, predicted, _gold_tokens(sentence, text, predicted))


def _example_from_elsewhere(
    sentence: Sentence, vocabulary: Counter[str], tokenisation: Tokenisation
) -> Example:
    text = " ".join(map(composed, with_single_spaces(text_of(sentence), tokenisation).split()))
    forms = [composed(token.form) for token in written_tokens(sentence)]
    has_lost_its_spacing = text.split() == " ".join(forms).split()
    text = _without_stray_spaces(text, vocabulary)
    if has_lost_its_spacing:  # The rules are for running text, and would split "l'" once more.
        predicted = locate(text.split(), text)
    else:
        spans = word_spans(mask_letters(text, tokenisation), tokenisation)
        predicted = [Token(start, end) for start, end in spans]
    return Example(text, predicted, _gold_tokens(sentence, text, predicted))


def _without_stray_spaces(text: str, vocabulary: Counter[str]) -> str:
    """Remove the space from "il- kelb", if the training text has "il-kelb" more than "il-"."""
    pieces = text.split(" ")
    joined = pieces[0]
    for left, right in pairwise(pieces):
        clitics = [left] if _PROCLITIC.fullmatch(left) else []
        clitics += [right] if _ENCLITIC.fullmatch(right) else []
        is_stray = any(vocabulary[fold(left + right)] > vocabulary[fold(c)] for c in clitics)
        joined += right if is_stray else " " + right
    return joined


def _gold_tokens(sentence: Sentence, text: str, predicted: Sequence[Token]) -> list[Token]:
    """Find the user's tokens in the text, whose spaces the user may not have followed."""
    written = [
        WrittenToken(" ".join(composed(form).split()), tuple(map(composed, words)))
        for form, words, _ in written_tokens(sentence)
        if form.strip()
    ]
    if not _spell(written, text):
        written = _with_missing_ranges(written, [text[start:end] for start, end, _ in predicted])

    offsets = [offset for offset, character in enumerate(text) if character != " "]
    tokens = []
    used = 0
    for form, words, _ in written:
        length = len(form.replace(" ", ""))
        start, end = offsets[used], offsets[used + length - 1] + 1
        used += length
        if text[start:end] == form:
            tokens.append(Token(start, end, words))
        else:  # The user changed the spaces inside it. No correction does, so it stays as it is.
            parts = locate(text[start:end].split(), text[start:end])
            tokens += [Token(start + part.start, start + part.end) for part in parts]
    return tokens


def _with_missing_ranges(
    written: Sequence[WrittenToken], ours: Sequence[str]
) -> list[WrittenToken]:
    """Return tokens that spell the same text as ours, although the user's do not.

    Where the user put a few words in place of one token, that is a multiword token. Any other
    change to the letters, such as a mended typing error, is left out.
    """
    tokens: list[WrittenToken] = []
    matcher = SequenceMatcher(None, ours, [token.form for token in written], autojunk=False)
    for _, our_start, our_end, start, end in matcher.get_opcodes():
        old, new = ours[our_start:our_end], written[start:end]
        if _spell(new, "".join(old)):
            tokens += new
        elif len(old) == 1 and 2 <= len(new) <= _MOST_WORDS:
            tokens.append(WrittenToken(old[0], tuple(token.form for token in new)))
        else:
            tokens += map(WrittenToken, old)
    return tokens


def _spell(tokens: Iterable[WrittenToken], text: str) -> bool:
    return "".join(token.form for token in tokens).replace(" ", "") == text.replace(" ", "")

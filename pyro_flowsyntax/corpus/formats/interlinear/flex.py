"""Reading the interlinear texts that FieldWorks Language Explorer (FLEx) exports as .flextext."""

import unicodedata
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from ....errors import InputError
from ...lines import check_sentence_size
from ..source import Reading, Source
from .roles import Role, find_field
from .sentences import as_sentences
from .utterances import Layer, Utterance, Word, tier_error, word_of

# What an <item> of each type holds, in a phrase, a word and a morpheme.
_PHRASE_ROLES = {"gls": Role.TRANSLATION}
_WORD_ROLES = {"gls": Role.GLOSS, "pos": Role.TAG}
_MORPHEME_ROLES = {"txt": Role.MORPHEMES, "gls": Role.GLOSS, "msa": Role.TAG}


def read_flex(source: Source) -> Reading:
    """Read each phrase as a sentence. The option `field` chooses among its writing systems."""
    return Reading("FLEx's interlinear text", as_sentences(_utterances(source), source))


def _utterances(source: Source) -> Iterator[Utterance]:
    requested = source.options.field
    examples: dict[str, str] = {}  # a text in each writing system
    for location, phrase in _phrases(source):
        for item in phrase.iterfind(".//item[@type='txt']"):
            examples.setdefault(item.get("lang", ""), _text_of(item))
        if not requested:
            yield _read_phrase(phrase, None, location)
        elif systems := find_field(requested, list(examples)):
            yield _read_phrase(phrase, systems[0], location)
    if requested and not find_field(requested, list(examples)):
        raise tier_error(source, "writing system", examples)


def _phrases(source: Source) -> Iterator[tuple[str, Element]]:
    """Yield each phrase with its location. One file may hold a whole corpus, so it is streamed."""
    parser: XMLPullParser = XMLPullParser(["start", "end"])
    open_tags: list[str] = []
    first_line = 0  # of the phrase that is being read
    characters = 0  # since that line
    try:
        for number, line in source.lines:
            characters += len(line)
            check_sentence_size(0, characters, source.name, first_line)
            parser.feed(line + "\n" if characters else "")  # XML allows no blank line at its start.
            for event, element in parser.read_events():  # type: ignore[misc]
                assert isinstance(element, Element)
                if event == "end":
                    open_tags.pop()
                # Some versions of FLEx call a phrase <word>.
                is_phrase = element.tag == "phrase" or open_tags[-1:] == ["phrases"]
                if is_phrase:
                    if event == "end":
                        yield f"{source.name}:{first_line}", element
                        element.clear()
                    first_line, characters = number, 1
                if event == "start":
                    open_tags.append(element.tag)
        parser.close()
    except ParseError as error:
        raise InputError(f"{source.name} is not well-formed XML: {error}") from None


def _read_phrase(phrase: Element, system: str | None, location: str) -> Utterance:
    """Return the phrase in the writing system `system`, or in its first one."""
    words = [_read_word(word, system) for word in phrase.iterfind("words/word")]
    words = [word for word in words if word.form]
    text_item = _first_item(phrase, "txt", system)
    utterance = Utterance(location, _text_of(text_item) or _spelled(words), words=words)
    utterance.layers = _layers(phrase, _PHRASE_ROLES, leave_out=text_item)
    if speaker := phrase.get("speaker"):
        utterance.layers.append(Layer("speaker", Role.NOTE, [speaker]))
    return utterance


def _read_word(word: Element, system: str | None) -> Word:
    form_item = _first_item(word, "txt", system)
    if form_item is None:
        form_item = _first_item(word, "txt", None)
    morphemes = word.findall("morphemes/morph")
    form = _text_of(form_item)
    if not form:
        form = word_of(_text_of(_first_item(morpheme, "txt", None)) for morpheme in morphemes)
    if not form:
        return Word(_text_of(_first_item(word, "punct", None)), [])

    layers = _layers(word, _WORD_ROLES, leave_out=form_item)
    of_morphemes: dict[str, Layer] = {}
    for index, morpheme in enumerate(morphemes):
        for layer in _layers(morpheme, _MORPHEME_ROLES):
            blank = layer._replace(
                tier=f"morph-{layer.tier}", values=[""] * len(morphemes), of_morphemes=True
            )
            of_morphemes.setdefault(layer.tier, blank).values[index] = layer.values[0]
    return Word(form, [*layers, *of_morphemes.values()], is_exact=True)


def _layers(
    element: Element, roles: dict[str, Role], leave_out: Element | None = None
) -> list[Layer]:
    layers = []
    for item in element.iterfind("item"):
        kind, language = item.get("type", ""), item.get("lang", "")
        if item is not leave_out:
            tier = f"{kind}-{language}" if language and kind in ("txt", "gls", "lit") else kind
            layers.append(
                Layer(tier, roles.get(kind, Role.UNKNOWN), [_text_of(item)], False, language)
            )
    return layers


def _first_item(element: Element, kind: str, system: str | None) -> Element | None:
    for item in element.iterfind(f"item[@type='{kind}']"):
        if _text_of(item) and system in (None, item.get("lang")):
            return item
    return None


def _text_of(item: Element | None) -> str:
    return "" if item is None else " ".join("".join(item.itertext()).split())


def _spelled(words: list[Word]) -> str:
    """Return the text of a phrase that has only words. FLEx does not record its spaces."""
    text = ""
    needs_no_space = True  # at the start, and after an opening mark
    for word in words:
        opens = unicodedata.category(word.form[-1]) in ("Ps", "Pi") or word.form in ("¿", "¡")
        closes = unicodedata.category(word.form[0]).startswith("P") and not (word.is_exact or opens)
        text += word.form if needs_no_space or closes else f" {word.form}"
        needs_no_space = opens and not word.is_exact
    return text

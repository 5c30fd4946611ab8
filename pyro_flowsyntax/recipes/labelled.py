"""Reading the user's labelled sentences. They come out checked, and with their tags in XPOS."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby, pairwise

from ..analysers.label_record import hash_of_text, hash_of_words
from ..analysers.suggestions import without_suggestions
from ..analysers.tag_columns import read_own_tags, read_tags
from ..corpus import UD_TAGS, Sentence
from ..corpus.heads import check_heads, word_location
from ..corpus.labels import PLACEHOLDER_RELATIONS, has_heads, has_tags, rename_tags, with_own_tags
from ..corpus.ud_tags import intended_ud_tag
from ..errors import InputError

_DELIBERATE = 3  # A tag that occurs this often is no slip, unless it is nearly a commoner one.
_SHORTEST_LIST, _LONG_LIST = 20, 80  # entries; a reader may cut a long list in two at a mark
_NEARLY_ALL = 0.95


def read_labelled(
    labelled: Iterable[Sentence], for_parser: bool, model_tags: Collection[str] = ()
) -> list[Sentence]:
    """Return the sentences that have something to teach: a tag or, for a parser, a head.

    Args:
        labelled: The sentences of one or more files, in order.
        for_parser: Whether heads are learned too.
        model_tags: The names of the tags of the model that is being trained again, if any.
    """
    sentences = list(labelled)
    if not all(isinstance(sentence, Sentence) for sentence in sentences):
        raise InputError("`labelled` takes sentences from `read_corpus` or `Sentence.with_tags`")
    _check_all_heads(sentences, for_parser)
    sentences = _with_tags_in_xpos(sentences, model_tags)
    _refuse_word_lists(sentences)
    sentences = _without_class_numbers(sentences, for_parser, model_tags)
    _check_spelling_of_tags(sentences, model_tags)
    useful = [s for s in sentences if has_tags([s]) or (for_parser and has_heads([s]))]
    if not useful:
        missing = "no tags and no heads" if for_parser else "no tags"
        raise InputError(f"the `labelled` sentences have {missing}")
    return _without_superseded(useful)


def with_new_tag_names(
    labelled: Sequence[Sentence], renamed_tags: Mapping[str, str], model_tags: Collection[str]
) -> Sequence[Sentence]:
    """Return the sentences with the names that the user has since given to the model's tags."""
    in_use = _count_tags(labelled)
    outdated = {old: new for old, new in renamed_tags.items() if old in in_use}
    outdated = {old: new for old, new in outdated.items() if old not in model_tags}
    if not outdated:
        return labelled
    changes = ", ".join(f"{old} as {new}" for old, new in outdated.items())
    warnings.warn(f"reading {changes}, since the model's tags were renamed", stacklevel=2)
    return rename_tags(labelled, outdated)


def _check_all_heads(sentences: Sequence[Sentence], for_parser: bool) -> None:
    for number, sentence in enumerate(sentences):
        try:
            check_heads(sentence, number)
        except InputError as error:
            if for_parser:
                raise
            warnings.warn(f"{error} (a tagger reads no heads)", stacklevel=2)


def _with_tags_in_xpos(
    sentences: Sequence[Sentence], model_tags: Collection[str]
) -> list[Sentence]:
    """Each file is read by itself, since one may have its tags in UPOS and another in XPOS."""
    result = []
    for _, of_one_file in groupby(sentences, _file_of):
        listed = list(of_one_file)
        columns = read_tags(listed, model_tags), read_own_tags(listed, model_tags)
        for sentence, tags, own_tags in zip(listed, *columns, strict=True):
            sentence = without_suggestions(sentence).with_tags([None] * len(sentence), "upos")
            result.append(with_own_tags(sentence.with_tags(tags), own_tags))
    return result


def _file_of(sentence: Sentence) -> str:
    return sentence.location.rpartition(":")[0]


def _refuse_word_lists(sentences: Sequence[Sentence]) -> None:
    """A list of words would teach the model that those words follow each other in a sentence."""
    for name, of_one_file in groupby(sentences, _file_of):
        listed = list(of_one_file)
        if _is_a_word_list(listed):
            raise InputError(
                f"{name or '`labelled`'} looks like a list of words and their tags, not like "
                "sentences; give such a list as `dictionary`"
            )


def _is_a_word_list(sentences: Sequence[Sentence]) -> bool:
    """Whether the words stand alone, or in long runs that hardly repeat or that are sorted."""
    entries = [row for s in sentences for row in zip(s, s.xpos, s.lemmas, strict=True)]
    if len(entries) < _SHORTEST_LIST or has_heads(sentences):
        return False
    if len(entries) == len(sentences):
        return True
    if len(entries) < _SHORTEST_LIST * len(sentences):
        return False
    ascending = sum(a.casefold() <= b.casefold() for (a, *_), (b, *_) in pairwise(entries))
    is_long = len(entries) >= _LONG_LIST * max(len(sentences) / 2, 1)
    never_repeats = is_long and len(set(entries)) > _NEARLY_ALL * len(entries)
    return never_repeats or ascending > _NEARLY_ALL * (len(entries) - 1)


def _without_class_numbers(
    sentences: list[Sentence], for_parser: bool, model_tags: Collection[str]
) -> list[Sentence]:
    """Remove the numbers of induced classes that the user left uncorrected. They are no labels."""
    counts = _count_tags(sentences)
    numbers = {tag for tag in counts if tag.isdecimal()}
    if not numbers:
        return sentences
    if numbers == counts.keys():
        only_heads_were_corrected = for_parser and bool(model_tags) and has_heads(sentences)
        if not only_heads_were_corrected:
            return sentences  # The user's own tag set is one of numbers.
    else:
        warnings.warn(
            f"{_first_place(sentences, numbers)} looks like a class that was left uncorrected; "
            "words with such a number are taken to have no tag",
            stacklevel=2,
        )
    return [s.with_tags([None if tag in numbers else tag for tag in s.xpos]) for s in sentences]


def _check_spelling_of_tags(sentences: Sequence[Sentence], model_tags: Collection[str]) -> None:
    """Refuse a slip among UD's tags: one tag that is not UD's leaves UPOS empty in all output."""
    counts = _count_tags(sentences)
    other_tags = [tag for tag in counts if tag not in UD_TAGS and tag not in model_tags]
    is_mostly_ud = 2 * sum(counts[tag] for tag in UD_TAGS) > counts.total()

    if other_tags and is_mostly_ud:
        slips = _slips_among(other_tags, counts)
        if slips:
            intended = intended_ud_tag(slips[0])
            advice = f"did you mean {intended}?" if intended else "write _ if the tag is unknown"
            place = _first_place(sentences, slips[:1])
            raise InputError(f"{place} is not one of UD's, as most tags here are; {advice}")
        warnings.warn(
            f"{_first_place(sentences, other_tags)} is not one of UD's, so the model will write "
            "its tags to XPOS alone",
            stacklevel=2,
        )
    commonest_spelling = {tag.casefold(): tag for tag, _ in reversed(counts.most_common())}
    for tag, count in counts.items():
        if count == 1 and tag != commonest_spelling[tag.casefold()]:
            warnings.warn(
                f"{_first_place(sentences, [tag])} occurs once, and differs from "
                f"{commonest_spelling[tag.casefold()]} only in case; it is learned as a tag of "
                "its own",
                stacklevel=2,
            )


def _slips_among(new_tags: Sequence[str], counts: Counter[str]) -> list[str]:
    """Return those of the new tags, which are not UD's, that the user cannot have meant."""
    near_misses = [tag for tag in new_tags if counts[tag] < counts[intended_ud_tag(tag) or ""]]
    rare = [tag for tag in new_tags if counts[tag] < _DELIBERATE]
    has_own_tag_set = bool(counts.keys() - UD_TAGS - {*near_misses, *rare})
    if has_own_tag_set:
        return [tag for tag in near_misses if tag in rare]
    return [tag for tag in new_tags if tag in near_misses or tag in rare]


def _without_superseded(sentences: Sequence[Sentence]) -> list[Sentence]:
    """Of two sentences with the same text but other tokens or labels, keep the later one."""
    latest = {hash_of_words(sentence): sentence for sentence in sentences}
    latest_words = {hash_of_text(sentence): hash_of_words(sentence) for sentence in sentences}
    kept, superseded = [], []
    for sentence in sentences:
        words = hash_of_words(sentence)
        if words != latest_words[hash_of_text(sentence)] or _contradict(sentence, latest[words]):
            superseded.append(sentence)
        else:
            kept.append(sentence)
    if superseded:
        example = superseded[0].location or " ".join(superseded[0][:5])
        warnings.warn(
            f"labelled sentences that come again with other labels: {len(superseded)}, such as "
            f"{example}; the later labels are learned",
            stacklevel=2,
        )
    return kept


def _contradict(first: Sentence, second: Sentence) -> bool:
    def labels(sentence: Sentence) -> list[object]:
        relations = [None if name in PLACEHOLDER_RELATIONS else name for name in sentence.relations]
        return [*sentence.xpos, *sentence.heads, *relations]

    pairs = zip(labels(first), labels(second), strict=True)
    return any(a != b for a, b in pairs if a is not None and b is not None)


def _count_tags(sentences: Iterable[Sentence]) -> Counter[str]:
    return Counter(tag for sentence in sentences for tag in sentence.xpos if tag is not None)


def _first_place(sentences: Sequence[Sentence], tags: Collection[str]) -> str:
    """Return the start of a message about the first word that has one of these tags."""
    return next(
        f"{word_location(sentence, index, number)}: the tag {tag}"
        for number, sentence in enumerate(sentences)
        for index, tag in enumerate(sentence.xpos)
        if tag in tags
    )

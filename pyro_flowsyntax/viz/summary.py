"""Summaries of a tagged corpus: the words of each class, and example sentences."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ..analysers.analyses import Analyses
from ..analysers.parser import Parser
from ..analysers.tagger import Tagger
from ..corpus import UD_TAGS, Sentence

_MAX_LABEL_LENGTH = 17  # characters


def with_classes_in_xpos(analyser: Tagger | Parser, output: Analyses) -> Analyses:
    """Return the analyser's output with the name of each word's state in XPOS.

    States that all have UD's names are written in UPOS, and XPOS may then hold other tags.
    """
    reads_upos = isinstance(analyser, Parser) and analyser.column == "upos"
    writes_states_in_upos = analyser.writes_upos and UD_TAGS.issuperset(analyser.tag_names)
    if reads_upos or writes_states_in_upos:
        return output.with_sentences(sentence.with_tags(sentence.upos) for sentence in output)
    return output


def words_by_class(tagged: Sequence[Sentence]) -> dict[str, Counter[str]]:
    """Count the words of each class.

    Args:
        tagged: Sentences with their classes in XPOS, as `tag` and `parse` return them.

    Returns:
        For each class, how often each word has it. The largest class comes first.
    """
    word_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in tagged:
        for word, tag in zip(sentence, sentence.xpos, strict=True):
            word_counts[str(tag)][word] += 1
    largest_first = sorted(word_counts, key=lambda name: word_counts[name].total(), reverse=True)
    return {name: word_counts[name] for name in largest_first}


def upos_by_class(tagged: Analyses) -> dict[str, Counter[str]]:
    """Count the predicted UPOS tags of each class.

    Returns:
        For each class, how often its words have each tag. The dictionary is empty if UPOS was
        not predicted, or if it only repeats the classes' names.
    """
    repeats_classes = all(sentence.upos == sentence.xpos for sentence in tagged)
    if not tagged.show_upos or repeats_classes:
        return {}
    tag_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in tagged:
        for name, tag in zip(sentence.xpos, sentence.upos, strict=True):
            tag_counts[str(name)][str(tag)] += 1
    return dict(tag_counts)


def class_labels(names: Sequence[str], tagged: Sequence[Sentence] | None) -> list[str]:
    """Return a label for each class, to write along the axis of a plot.

    A class whose name is only a number is labelled with its commonest words, as in "7 the a".

    Args:
        names: The names of the classes.
        tagged: The sentences in which to count words. If None, the labels are the names.
    """
    if tagged is None:
        return list(names)
    word_counts = words_by_class(Analyses(tagged))
    labels = []
    for name in names:
        if name.isdecimal() and name in word_counts:
            labels.append(_label_with_words(name, word_counts[name]))
        else:
            labels.append(name)
    return labels


def _label_with_words(name: str, word_counts: Counter[str]) -> str:
    """Return the name followed by the two commonest words, or by as much of them as fits."""
    commonest = [word for word, _ in word_counts.most_common(2)]
    with_two_words = " ".join([name, *commonest])
    if len(with_two_words) <= _MAX_LABEL_LENGTH:
        return with_two_words
    with_one_word = f"{name} {commonest[0]}"
    if len(with_one_word) <= _MAX_LABEL_LENGTH:
        return with_one_word
    return with_one_word[: _MAX_LABEL_LENGTH - 1] + "…"


def example_sentences(analyses: Analyses, count: int, shortest: int, longest: int) -> Analyses:
    """Choose sentences to show, by their length alone, so that they do not flatter the model.

    Args:
        analyses: The sentences to choose from.
        count: How many to choose.
        shortest: The fewest words that a suitable sentence has.
        longest: The most words that a suitable sentence has.

    Returns:
        Distinct sentences, spread evenly through those of a suitable length. If there are too
        few of those, the sentences nearest in length make up the number.
    """

    def distance_from_suitable(sentence: Sentence) -> int:
        return max(shortest - len(sentence), len(sentence) - longest, 0)

    by_words = {sentence.words: sentence for sentence in analyses if sentence}
    candidates = sorted(by_words.values(), key=distance_from_suitable)
    suitable = [sentence for sentence in candidates if distance_from_suitable(sentence) == 0]
    step = max(len(suitable) // count, 1)
    chosen = candidates[::step][:count]
    return analyses.with_sentences(chosen)

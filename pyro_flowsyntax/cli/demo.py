"""`flowsyntax demo`: classes, tags and trees from the news text that gensim ships."""

import shutil
from collections import Counter
from collections.abc import Sequence

from ..analysers.analyses import Analyses
from ..corpus import Sentence
from ..recipes.trainers import train_parser, train_tagger
from ..samples import news
from ..viz.summary import upos_by_class, words_by_class

_MAX_LINE_WIDTH = 100


def run_demo(seed: int = 0) -> None:
    """Train a tagger and a parser on a little news text, and print what they have learned."""
    corpus = news()
    word_count = sum(len(sentence) for sentence in corpus)
    _print_paragraphs(
        f"Learning from {word_count:,} words of news, with no labels in its language."
    )

    # Smaller than the defaults, to suit so little text and to finish quickly.
    tagger = train_tagger(corpus, states=36, dimensions=60, restarts=1, epochs=3, seed=seed)
    tagged = tagger.tag(corpus)
    _print_paragraphs("\nWord classes, with their usual tag and their commonest words")
    _print_paragraphs(_class_table(tagged))

    parser = train_parser(corpus, tagger=tagger, seed=seed)
    candidates = _short_sentences_of_repeated_words(corpus)
    trees = _surest(parser.parse(candidates, confidence=True), count=2)
    _print_paragraphs(
        f"\nThe trees that it is surest of, among {len(candidates)} short sentences.\n"
        "An arrow comes from each word's head. Then come its relation, tag and class.",
        str(trees),
    )
    _print_paragraphs(
        "Other sentences have more errors. To use your own text, see `flowsyntax train --help`."
    )


def _short_sentences_of_repeated_words(corpus: Sequence[Sentence]) -> list[Sentence]:
    """Return the distinct sentences of 7 to 12 tokens whose words all occur more than once.

    A word that occurs once is tagged mostly by its spelling, which can mislead a confident model.
    """
    counts = Counter(word.lower() for sentence in corpus for word in sentence)
    short = {sentence.words: sentence for sentence in corpus if 7 <= len(sentence) <= 12}
    return [s for s in short.values() if all(counts[word.lower()] > 1 for word in s)]


def _surest(parsed: Analyses, count: int) -> Analyses:
    """Return the sentences whose most doubtful tag or head has the highest confidence."""

    def lowest_confidence(sentence: Sentence) -> float:
        values = *sentence.misc_values("Confidence"), *sentence.misc_values("HeadConfidence")
        return min(float(value) for value in values if value is not None)

    return parsed.with_sentences(sorted(parsed, key=lowest_confidence, reverse=True)[:count])


def _class_table(tagged: Analyses) -> str:
    """Return a line for each class: its name, size, usual UPOS, and as many words as fit."""
    width = min(shutil.get_terminal_size().columns, _MAX_LINE_WIDTH)
    lines, tag_counts = ["class   words  tag"], upos_by_class(tagged)
    for name, word_counts in words_by_class(tagged).items():
        [(tag, _)] = tag_counts[name].most_common(1)
        line = f"{name:>5} {word_counts.total():7,}  {tag:<5} "
        for word, _ in word_counts.most_common():
            longer_line = f"{line} {word}"
            if len(longer_line) > width:
                break
            line = longer_line
        lines.append(line)
    return "\n".join(lines)


def _print_paragraphs(*paragraphs: str) -> None:
    """Print each with a blank line after it."""
    print(*paragraphs, sep="\n\n", end="\n\n", flush=True)

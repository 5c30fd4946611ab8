"""The sections of the report that help a linguist to check the classes and to name them."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape
from itertools import chain
from urllib.parse import quote

from ...analysers.analyses import Analyses
from ...corpus import Sentence
from ...corpus.class_names import names_to_fill_in
from ...corpus.drawing.layout import runs_leftwards
from ..summary import upos_by_class, words_by_class
from . import markup

_WORDS_PER_CLASS = 15
_WORDS_PER_NOTE = 8
_TAGS_PER_CLASS = 2
_USES_PER_CLASS = 4
_CONTEXT_WORDS = 4  # on each side of a use
_MAX_WORD_LENGTH = 40  # characters
_SENTENCES_FOR_DIRECTION = 200  # These tell whether the script runs from right to left.

Use = tuple[Sentence, int]  # a sentence, and the index of a word in it


def classes(tagged: Analyses) -> str:
    """Return an entry for each class: its size, any predicted UPOS, its words, and some uses."""
    right_to_left = runs_leftwards(chain.from_iterable(tagged[:_SENTENCES_FOR_DIRECTION]))
    word_counts = words_by_class(tagged)
    tag_counts = upos_by_class(tagged)
    uses = _sample_uses(tagged, word_counts)

    entries = []
    for name, counts in word_counts.items():
        facts = f"{markup.counted(counts.total(), 'word')}, {len(counts):,} distinct"
        if tag_counts:
            facts += f"; predicted UPOS: {_commonest_tags(tag_counts[name])}"
        commonest = [
            f"<span>{_word(word)}&nbsp;<small>{count:,}</small></span>"
            for word, count in counts.most_common(_WORDS_PER_CLASS)
        ]
        lines = [f"<li>{_in_context(sentence, index)}</li>" for sentence, index in uses[name]]
        # The whole entry runs in the script's direction, so its words start at its heading.
        entries.append(
            f'<div class="entry" dir="{"rtl" if right_to_left else "ltr"}">'
            f'<h3><bdi>{escape(name)}</bdi> <small dir="ltr" lang="en">{escape(facts)}</small></h3>'
            f'<p class="words">{" ".join(commonest)}</p><ul>{"".join(lines)}</ul></div>'
        )
    note = (
        "A class is a group of words that the model treats alike. The largest comes first. Each "
        "has its commonest words, with the number of times that they fell in it, and then a few "
        "uses from across the corpus. One word may fall in several classes."
    )
    return markup.section("Classes", note, "\n".join(entries))


def names_file(class_names: Sequence[str], tagged: Analyses, model_name: str) -> str:
    """Return a link that saves a file for `flowsyntax name`. The link itself holds the file."""
    word_counts = words_by_class(tagged)
    tag_counts = upos_by_class(tagged)
    notes = {}
    for name, counts in word_counts.items():
        notes[name] = " ".join(_shortened(word) for word, _ in counts.most_common(_WORDS_PER_NOTE))
        if tag_counts:
            notes[name] += f" ({_commonest_tags(tag_counts[name])})"
    for name in class_names:
        notes.setdefault(name, "no words in this corpus")

    # Without a byte-order mark, Excel would not read the file as UTF-8.
    content = quote(names_to_fill_in(notes), encoding="utf-8-sig", errors="replace")
    address = f"data:text/tab-separated-values;charset=utf-8,{content}"
    note = (
        f'Save <a download="names.tsv" href="{address}">names.tsv</a>, and open it in a '
        "spreadsheet or a text editor. It has a row for each class, in the order above. In the "
        "second column, replace the present name by one word, such as NOUN. Several classes may "
        "share a name, and you need not rename them all. The third column is for notes. Then run:"
    )
    command = shlex.join(["flowsyntax", "name", model_name, "names.tsv", "-o", "named.fsx"])
    return markup.section("Naming the classes", note, f"<pre>{escape(command)}</pre>")


def _sample_uses(tagged: Analyses, word_counts: Mapping[str, Counter[str]]) -> dict[str, list[Use]]:
    """Return a few uses of each class, spread evenly through all its uses in the corpus."""
    wanted = {}  # for each class, the numbers of the uses to show
    for name, counts in word_counts.items():
        step = counts.total() / _USES_PER_CLASS
        wanted[name] = {int(step * (part + 0.5)) for part in range(_USES_PER_CLASS)}

    uses: dict[str, list[Use]] = {name: [] for name in word_counts}
    seen: Counter[str] = Counter()
    for sentence in tagged:
        for index, name in enumerate(map(str, sentence.xpos)):
            if seen[name] in wanted[name]:
                uses[name].append((sentence, index))
            seen[name] += 1
    return uses


def _in_context(sentence: Sentence, index: int) -> str:
    """Return one word in bold, among its neighbours, as HTML."""
    start = max(index - _CONTEXT_WORDS, 0)
    end = min(index + _CONTEXT_WORDS + 1, len(sentence))
    words = [_word(word) for word in sentence[start:end]]
    words[index - start] = f"<b>{words[index - start]}</b>"
    if start > 0:
        words.insert(0, "…")
    if end < len(sentence):
        words.append("…")
    return " ".join(words)


def _commonest_tags(tag_counts: Counter[str]) -> str:
    """Return a class's commonest tags with their shares: "NOUN 80%, ADJ 15%"."""
    shares = [
        f"{tag} {count / tag_counts.total():.0%}"
        for tag, count in tag_counts.most_common(_TAGS_PER_CLASS)
    ]
    return ", ".join(shares)


def _word(word: str) -> str:
    """Return a word as HTML. <bdi> stops its direction from reordering its neighbours."""
    return f"<bdi>{escape(_shortened(word))}</bdi>"


def _shortened(word: str) -> str:
    return word if len(word) <= _MAX_WORD_LENGTH else word[:_MAX_WORD_LENGTH] + "…"

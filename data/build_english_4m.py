"""Build english-4m.txt.gz, 3.9M tokens of tokenised English, from five NLTK corpora.

    python -m nltk.downloader -d nltk_data abc brown conll2000 reuters state_union punkt_tab
    python data/build_english_4m.py nltk_data -o english-4m.txt.gz

NLTK refuses files that others may write to, as conda-forge's are: copy them and `chmod -R go-w`.
The corpora are for research use, each under its own terms.
"""

import argparse
import gzip
import pickle
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import nltk
from nltk.corpus import abc, brown, conll2000, reuters, state_union
from nltk.tokenize import PunktSentenceTokenizer, PunktTokenizer, TreebankWordTokenizer

from pyro_flowsyntax.files import atomic_write, check_output

BRACKETS = {"(": "-LRB-", ")": "-RRB-", "{": "-LCB-", "}": "-RCB-"}
CLITIC = re.compile(r"(?i)(?<=\w)(n't|'s|'re|'ve|'ll|'d|'m)$")


def load_punkt() -> PunktSentenceTokenizer:
    try:
        return PunktTokenizer()
    except LookupError:
        # Older copies of nltk_data, such as conda-forge's, have the same model as a pickle.
        with nltk.data.find("tokenizers/punkt/PY3/english.pickle").open() as file:
            return pickle.load(file)


def tokenise(paragraphs: Iterable[str], punkt: PunktSentenceTokenizer) -> Iterator[list[str]]:
    tokeniser = TreebankWordTokenizer()
    for paragraph in paragraphs:
        for sentence in punkt.tokenize(" ".join(paragraph.split())):
            words = tokeniser.tokenize(sentence)
            # Tables of figures and headings in capitals are not sentences.
            if 3 <= len(words) <= 80 and sum(map(str.islower, words)) > 0.35 * len(words):
                yield words


def reuters_paragraphs() -> Iterator[str]:
    for name in reuters.fileids():
        _headline, _, body = reuters.raw(name).partition("\n")
        yield from re.split(r"\n {4,}", body.replace("&lt;", "<"))


def sentences(punkt: PunktSentenceTokenizer) -> Iterator[list[str]]:
    yield from tokenise(abc.raw().split("\n"), punkt)
    for sentence in brown.sents():
        # Brown writes these marks twice.
        pairs = zip(["", *sentence], sentence, strict=False)
        words = [word for before, word in pairs if not (word == before and word in ";?!")]
        yield [part for word in words for part in CLITIC.sub(r" \1", word).split()]
    yield from conll2000.sents()
    yield from tokenise(reuters_paragraphs(), punkt)
    for name in state_union.fileids():
        # NLTK takes these for Latin-2.
        text = state_union.raw(name).encode(state_union.encoding(name)).decode("latin-1")
        yield from tokenise(text.split("\n"), punkt)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("nltk_data", type=Path, help="the folder with corpora/ and tokenizers/")
    parser.add_argument("-o", "--output", type=Path, default=Path("english-4m.txt.gz"))
    options = parser.parse_args()
    check_output(options.output)
    nltk.data.path.insert(0, str(options.nltk_data.resolve()))
    lines = tokens = 0
    with atomic_write(options.output) as file, gzip.GzipFile("", "wb", 6, file, 0) as zipped:
        for words in sentences(load_punkt()):
            zipped.write(" ".join(BRACKETS.get(word, word) for word in words).encode() + b"\n")
            lines, tokens = lines + 1, tokens + len(words)
    print(f"{options.output}: {lines:,} sentences, {tokens:,} tokens")


if __name__ == "__main__":
    main()

"""What a model remembers of the labelled sentences that it learned: a fingerprint of each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import NamedTuple

from ..corpus import Sentence
from ..corpus.labels import has_heads, has_relations, has_tags, rename_tags
from ..corpus.surface import characters_of, text_of
from ..vectors.folding import normalise


def hash_of_words(sentence: Iterable[str]) -> str:
    """Return a hash of the words, from which they cannot be read back."""
    text = "\t".join(map(normalise, sentence))
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def hash_of_text(sentence: Sentence) -> str:
    """Return a hash that is the same for every tokenisation of the sentence."""
    return hash_of_words([characters_of(text_of(sentence))])


def texts_of(labelled: Iterable[Sentence]) -> dict[str, str]:
    """Return the hash of each sentence's text, under the hash of its words."""
    return {hash_of_words(sentence): hash_of_text(sentence) for sentence in labelled}


class Fingerprint(NamedTuple):
    """One kind of label on one sentence."""

    sentence: str  # the hash of its words
    kind: str  # "tags", "heads" or "relations"


def fingerprints_of(labelled: Iterable[Sentence], with_trees: bool) -> frozenset[Fingerprint]:
    """Return a fingerprint for each kind of label of each sentence, whose tags are in XPOS.

    Heads and relations count only `with_trees`, since a tagger does not learn them.
    """
    fingerprints = set()
    for sentence in labelled:
        if has_tags([sentence]):
            fingerprints.add(Fingerprint(hash_of_words(sentence), "tags"))
        if with_trees and has_heads([sentence]):
            fingerprints.add(Fingerprint(hash_of_words(sentence), "heads"))
        if with_trees and has_relations([sentence]):
            fingerprints.add(Fingerprint(hash_of_words(sentence), "relations"))
    return frozenset(fingerprints)


def sentences_in(fingerprints: Iterable[Fingerprint]) -> set[str]:
    """Return the hashes of the distinct sentences."""
    return {sentence for sentence, _ in fingerprints}


@dataclass(frozen=True)
class LabelRecord:
    """The labelled sentences that a model has learned.

    The user's own files are the only copy of them. A model file or a pickle holds just the
    fingerprints, which are enough to notice that a later run lacks some of the labels.

    Attributes:
        fingerprints: One for each kind of label of each distinct sentence.
        renamed_tags: The model's name for each tag of those files that the user has renamed.
        sentences: The sentences themselves, with their tags in XPOS, while they are in memory.
        texts: As from `texts_of`, to recognise a sentence that has other tokens.
    """

    fingerprints: frozenset[Fingerprint] = frozenset()
    renamed_tags: Mapping[str, str] = field(default_factory=dict)
    sentences: tuple[Sentence, ...] = ()
    texts: Mapping[str, str] = field(default_factory=dict)

    def unlearned(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        """Return the sentences that were not labelled, with these tokens or with others."""
        words, texts = sentences_in(self.fingerprints), set(self.texts.values())
        return [
            s for s in sentences if hash_of_words(s) not in words and hash_of_text(s) not in texts
        ]

    def fingerprints_among(self, labelled: Iterable[Sentence]) -> frozenset[Fingerprint]:
        """Return the fingerprints, with the new words of any sentence that has been retokenised."""
        given = texts_of(labelled)
        words_of_text = {text: words for words, text in given.items()}
        new_words = {
            words: words_of_text[text]
            for words, text in self.texts.items()
            if words not in given and text in words_of_text
        }
        return frozenset(
            Fingerprint(new_words.get(words, words), kind) for words, kind in self.fingerprints
        )

    def with_tags_renamed(self, new_names: Mapping[str, str]) -> "LabelRecord":
        if not any(kind == "tags" for _, kind in self.fingerprints):
            return self
        earlier = {old: new_names.get(name, name) for old, name in self.renamed_tags.items()}
        sentences = tuple(rename_tags(self.sentences, new_names))
        return replace(self, renamed_tags={**new_names, **earlier}, sentences=sentences)

    def __reduce__(self) -> tuple[type, tuple]:
        """Leave the sentences out of a pickle."""
        return LabelRecord, (self.fingerprints, self.renamed_tags, (), self.texts)

    def __deepcopy__(self, memo: dict) -> "LabelRecord":
        return self  # It is immutable, and a copy through `__reduce__` would lose the sentences.

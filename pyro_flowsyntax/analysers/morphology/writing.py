"""Running a tagger's labellers of words over the sentences that it, or its parser, has tagged."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from ...corpus import Sentence
from ...training.data import Dataset
from .labeller import TaggedText, WordLabeller

_WORDS_IN_A_BATCH = 4096


@dataclass(frozen=True)
class Morphology:
    """A tagger's labellers of words, with what they need to know of that tagger."""

    labellers: Sequence[WordLabeller]
    vocabulary: Container[str]  # the words of the training text
    tag_column: str  # "upos" or "xpos": where the tags that the labellers read are written
    earlier_names: Mapping[str, str]  # the name in training of each tag that has been renamed

    def write(
        self, tagged: Sequence[Sentence], words: Dataset, given: Sequence[Sentence] | None
    ) -> list[Sentence]:
        """Return the sentences with each labeller's column filled.

        Args:
            tagged: The sentences, with their tags.
            words: The vectors or ids of all their tokens.
            given: The input, if its own labels are to be kept.
        """
        result = list(tagged)
        if not self.labellers:
            return result
        for batch in words.groups(_WORDS_IN_A_BATCH):
            numbers = batch.tolist()
            sentences = [tagged[number] for number in numbers]
            tags = chain.from_iterable(getattr(s, self.tag_column) for s in sentences)
            names = [self.earlier_names.get(tag, tag) for tag in tags]
            text = TaggedText(sentences, names, words.select(batch), self.vocabulary)
            for labeller in self.labellers:
                rows = text.by_sentence(labeller.predict(text))
                for number, (_, labels) in zip(numbers, rows, strict=True):
                    if given is not None:
                        labels = labeller.completed(given[number], labels)
                    result[number] = labeller.write(result[number], labels)
        return result

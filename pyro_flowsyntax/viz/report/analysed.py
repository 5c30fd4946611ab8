"""The report's corpus with the model's analyses, and which of its sentences the model learned."""

from collections.abc import Sequence
from typing import NamedTuple

from ...analysers.analyses import Analyses
from ...analysers.label_record import LabelRecord
from ...analysers.parser import Parser
from ...analysers.tagger import Tagger
from ...corpus import Sentence
from ...corpus.surface import with_corrected_tokens
from ..summary import with_classes_in_xpos


class AnalysedCorpus(NamedTuple):
    """The same sentences three times.

    Attributes:
        gold: As they were read, with any labels of their own.
        output: As `tag` or `parse` writes them.
        classes: The output, with the name of each word's state in XPOS.
    """

    gold: Sequence[Sentence]
    output: Analyses
    classes: Analyses

    def select(self, indices: Sequence[int]) -> "AnalysedCorpus":
        """Return the sentences with these indices."""
        return AnalysedCorpus(
            gold=[self.gold[index] for index in indices],
            output=self.output.with_sentences(self.output[index] for index in indices),
            classes=self.classes.with_sentences(self.classes[index] for index in indices),
        )


def analyse(
    analyser: Tagger | Parser, sentences: Sequence[Sentence], split: bool
) -> AnalysedCorpus:
    """Tag or parse the sentences."""
    sentences = with_corrected_tokens(list(sentences), analyser.cutting)
    if isinstance(analyser, Tagger):
        output = analyser.tag(sentences, split=split)
    else:
        output = analyser.parse(sentences, split=split)
    classes = with_classes_in_xpos(analyser, output)
    if reads_gold_tags(analyser):
        output = classes  # The drawings should show the column of tags that the parser read.
    return AnalysedCorpus(sentences, output, classes)


def reads_gold_tags(analyser: Tagger | Parser) -> bool:
    return isinstance(analyser, Parser) and analyser.tagger is None


def label_records(analyser: Tagger | Parser) -> list[LabelRecord]:
    """Return the records of the labelled sentences that the model and its tagger have learned."""
    tagger = analyser.tagger if isinstance(analyser, Parser) else None
    records = [model.label_record for model in (analyser, tagger) if model is not None]
    return [record for record in records if record.fingerprints]


def split_off_learned(
    analyser: Tagger | Parser, corpus: AnalysedCorpus
) -> tuple[AnalysedCorpus, AnalysedCorpus]:
    """Return the sentences whose labels the model was not given, and those that it learned."""
    unseen = corpus.gold
    for record in label_records(analyser):
        unseen = record.unlearned(unseen)
    unseen_words = {sentence.words for sentence in unseen}
    held_out, learned = [], []
    for index, sentence in enumerate(corpus.gold):
        if not sentence:
            continue
        if sentence.words not in unseen_words:
            learned.append(index)
        else:
            held_out.append(index)
    return corpus.select(held_out), corpus.select(learned)

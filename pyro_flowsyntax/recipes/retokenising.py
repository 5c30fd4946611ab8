"""Learning the user's tokenisation from the labelled sentences, and giving it to a run's text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..analysers.analyser import Analyser
from ..analysers.inputs import Corpus, is_array
from ..corpus import Sentence
from ..corpus.sentence import as_sentence, is_ordered_collection
from ..corpus.spool import spooled
from ..corpus.stored import StoredCorpus
from ..corpus.surface import retokenised
from ..corpus.token_examples import Survey, learn_corrections
from ..corpus.tokenisation.settings import Tokenisation
from ..corpus.tokenisation.tokens import fold
from ..vectors.folding import word_counts
from .facts import NewWordFacts

_FEW_TOKENS = 0.002  # of the corpus; for so few new words, vectors guessed from spelling will do
_MOST_WORDS = 0.8  # of a lexicon; a text that has them is taken to be the one that it came from


@dataclass(frozen=True)
class Retokeniser:
    """The tokenisation of a run: what its labels teach, or else what its trained model knows."""

    tokenisation: Tokenisation
    survey: Survey | None = None  # if it was learned in this run

    def __call__(self, corpus: Corpus) -> Corpus:
        """Return the corpus with any plain text corrected. An iterator stays an iterator."""
        has_nothing_to_do = self.survey is None and not self.tokenisation.corrections
        if has_nothing_to_do or not _may_have_plain_text(corpus):
            return corpus
        items = (
            retokenised(item, self.tokenisation) if isinstance(item, Sentence) else item
            for item in corpus
        )
        return items if isinstance(corpus, Iterator) else list(items)

    def new_words(
        self, corpus: Sequence[Sentence], trained: Analyser | None
    ) -> NewWordFacts | None:
        """Return the facts, if the corrected corpus has many new words that the model lacks."""
        lexicon = trained.featuriser.word_lexicon if trained else None
        if lexicon is None or self.survey is None or not self.tokenisation.corrections:
            return None
        counts = word_counts(corpus)
        listed = set(map(fold, lexicon.words))
        before = set(map(fold, self.survey.tokens))
        not_new = listed | before
        new_tokens = sum(count for word, count in counts.items() if fold(word) not in not_new)
        if new_tokens <= _FEW_TOKENS * counts.total():
            return None
        in_the_text = listed & (before | set(map(fold, counts)))
        return NewWordFacts(has_text_of_vectors=len(in_the_text) >= _MOST_WORDS * len(listed))


def with_users_tokens(
    corpus: Corpus, text: Corpus, labelled: Sequence[Sentence], trained: Analyser | None
) -> tuple[Corpus, Corpus, Retokeniser]:
    """Return the corpus and the extra text in the user's tokenisation, and what applied it.

    The corrections are learned afresh from all the labels, so a withdrawn one leaves no trace.
    """
    tokenisation = trained.cutting if trained else Tokenisation()
    retokeniser = Retokeniser(tokenisation)
    if labelled:
        survey = Survey(labelled)
        corpus, text = _surveyed(corpus, survey), _surveyed(text, survey)
        tokenisation = survey.tokenisation or tokenisation
        corrections = learn_corrections(survey, tokenisation)
        retokeniser = Retokeniser(replace(tokenisation, corrections=corrections), survey)
    return retokeniser(corpus), retokeniser(text), retokeniser


def _surveyed(corpus: Corpus, survey: Survey) -> Corpus:
    """Add a corpus to the survey, and return it in a form that can be read once more."""
    if not _may_have_plain_text(corpus):
        return corpus

    def noted(items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            if not is_array(item):
                item = as_sentence(item)
                survey.add(item)
            yield item

    return spooled(noted(corpus)) if isinstance(corpus, Iterator) else list(noted(corpus))


def _may_have_plain_text(corpus: Corpus) -> bool:
    """A StoredCorpus keeps only words, and anything that is no corpus is refused later."""
    return is_ordered_collection(corpus) and not isinstance(corpus, StoredCorpus)

"""The treebanks that the shipped networks learn from, with the classes that a user's text gets."""

from pathlib import Path

from treebank_variants import Tree, Word

from pyro_flowsyntax import Sentence, train_tagger, train_vectors
from pyro_flowsyntax.transfer.labels import TAGS
from pyro_flowsyntax.vectors.casing import lower_first_words, usually_lower_case

# No network sees these languages. They calibrate the confidence.
HELD_OUT = "ar_pud", "el_gud", "ka_glc", "myv_jr", "quc_iu", "sd_isra", "lt_alksnis", "yo_ytb"
TAGGER_STATES = 45, 28, 64  # Each treebank is tagged once with each number of states.


def treebank_files(folder: Path) -> dict[str, list[Path]]:
    """Return the files of each treebank, by its code. None is English or in the test suite."""
    paths = [
        *sorted(folder.glob("ud-other/*.conllu*")),
        *sorted(folder.glob("ud-more/*.conllu*")),
        folder / "hi_pud-ud-test.conllu",
    ]
    files_by_treebank: dict[str, list[Path]] = {}
    for path in paths:
        treebank, _, _ = path.name.partition("-")
        files_by_treebank.setdefault(treebank, []).append(path)
    return files_by_treebank


def induced_classes(sentences: list[Sentence]) -> list[list[int]]:
    """Return the class of every token under each of several unsupervised taggers."""
    text = [Sentence(sentence) for sentence in sentences]  # without the labels
    forms = lower_first_words(text, frozenset(usually_lower_case(text)))
    vectors = train_vectors(text)
    all_classes = []
    for seed, states in enumerate(TAGGER_STATES):
        tagger = train_tagger(
            text,
            vectors=vectors,
            states=states,
            emission="gaussian",
            epochs=0,
            restarts=1,
            seed=seed,
            progress=False,
        )
        all_classes.append([int(tag or 0) for tagged in tagger.tag(forms) for tag in tagged.xpos])
    return all_classes


def taggings(sentences: list[Sentence]) -> list[list[Tree]]:
    """Return copies of a treebank: one with the classes of each tagger, and last with gold tags."""
    forms = lower_first_words(sentences, frozenset(usually_lower_case(sentences)))
    gold_tags = [TAGS.index(tag or "X") for sentence in sentences for tag in sentence.upos]
    all_classes = [*induced_classes(sentences), gold_tags]
    return [_gold_trees(sentences, forms, classes) for classes in all_classes]


def _gold_trees(sentences: list[Sentence], forms: list[Sentence], classes: list[int]) -> list[Tree]:
    """Return the sentences' gold trees, with these spellings and with a class for each token."""
    trees, token = [], 0
    for sentence, spellings in zip(sentences, forms, strict=True):
        tree = []
        columns = spellings, sentence.upos, sentence.heads, sentence.relations
        for form, tag, head, relation in zip(*columns, strict=True):
            without_subtype, _, _ = (relation or "dep").partition(":")
            head_index = (head or 0) - 1
            tree.append(Word(form, classes[token], tag or "X", head_index, without_subtype, token))
            token += 1
        trees.append(tree)
    return trees

"""UDPipe 1.4, to compare with. As a command, it tags and parses CoNLL-U on one core:

python benchmarks/udpipe.py MODEL INPUT OUTPUT
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ufal.udpipe import InputFormat, Model, Pipeline, Sentence, Sentences, Trainer

if TYPE_CHECKING:
    import pyro_flowsyntax as fs


def train(
    treebank: Iterable["fs.Sentence"],
    tagger_options: str = "",
    parser_options: str = "",
    with_morphology: bool = False,
) -> bytes:
    """Return the file of a model trained on these trees. The options are in UDPipe's syntax."""
    reader = InputFormat.newConlluInputFormat()
    training = Sentences()
    for tree in treebank:
        sentence = Sentence()
        reader.setText(tree.to_conllu() if with_morphology else _without_morphology(tree))
        reader.nextSentence(sentence)
        training.push_back(sentence)
    held_out = Sentences()
    tokeniser_options = "none"
    return Trainer.train(
        "morphodita_parsito", training, held_out, tokeniser_options, tagger_options, parser_options
    )


def _without_morphology(tree: "fs.Sentence") -> str:
    """Return CoNLL-U with no lemmas or features, which would cost UDPipe points of UPOS."""
    import pyro_flowsyntax as fs  # Not at the top, since the command is timed.

    tags = tree.upos if any(tree.upos) else tree.xpos
    tagged = fs.Sentence(tree).with_tags(tags, "upos")
    return tagged.with_heads(tree.heads, tree.relations).to_conllu()


def parse(model_file: Path, conllu: str) -> str:
    """Return the sentences of this CoNLL-U text, tagged and parsed."""
    model = Model.load(str(model_file))
    pipeline = Pipeline(model, "conllu", Pipeline.DEFAULT, Pipeline.DEFAULT, "conllu")
    return pipeline.process(conllu)


if __name__ == "__main__":
    model_file, input_file, output_file = map(Path, sys.argv[1:])
    output_file.write_text(parse(model_file, input_file.read_text("utf-8")), "utf-8")

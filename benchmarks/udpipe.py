"""UDPipe 1.4 as a peer. As a command, it tags and parses CoNLL-U on one core:

python benchmarks/udpipe.py MODEL INPUT OUTPUT
"""

import sys
from collections.abc import Iterable
from pathlib import Path

from ufal import udpipe as peer


def train(blocks: Iterable[str], tagger: str, parser: str) -> bytes:
    """A model of sentences in CoNLL-U, given UDPipe's options for its two parts."""
    reader, sentences = peer.InputFormat.newConlluInputFormat(), peer.Sentences()
    for block in blocks:
        reader.setText(block)
        reader.nextSentence(sentence := peer.Sentence())
        sentences.push_back(sentence)
    settings = "none", tagger, parser
    return peer.Trainer.train("morphodita_parsito", sentences, peer.Sentences(), *settings)


def parse(model: str | Path, conllu: str) -> str:
    loaded, both = peer.Model.load(str(model)), [peer.Pipeline.DEFAULT] * 2
    return peer.Pipeline(loaded, "conllu", *both, "conllu").process(conllu)


if __name__ == "__main__":
    model, source, output = map(Path, sys.argv[1:])
    output.write_text(parse(model, source.read_text("utf-8")), "utf-8")

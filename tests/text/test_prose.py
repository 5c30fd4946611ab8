import random

import pytest

from pyro_flowsyntax.text.corpus import read_corpus


@pytest.fixture
def read(tmp_path):
    def read(content, name="corpus", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_corpus(path, **options)

    return read


def conllu(corpus):
    return "".join(sentence.to_conllu() for sentence in corpus)


def spaced(corpus):
    return [" ".join(sentence) for sentence in corpus]


@pytest.mark.parametrize(
    "text, sentences",
    [
        (
            "Mr. Ito didn't pay $3.5 to the U.S. firm, AT&T. It’s (so) odd.",
            ["Mr. Ito did n't pay $ 3.5 to the U.S. firm , AT&T .", "It ’s ( so ) odd ."],
        ),
        (
            '"Why?" she asked. "Go home. Sleep." He left.',
            ['" Why ? " she asked .', '" Go home .', 'Sleep . "', "He left ."],
        ),
        (
            "Write to a@example.org, or see https://example.org/a?b=1.",
            ["Write to a@example.org , or see https://example.org/a?b=1 ."],
        ),
        ("उल्लू उड़ा। चूहा, क्\u200dया छिपा?", ["उल्लू उड़ा ।", "चूहा , क्\u200dया छिपा ?"]),
        ("هل طار؟ نعم، طار.", ["هل طار ؟", "نعم ، طار ."]),
        ("猫来了。狗走了。", ["猫 来 了 。", "狗 走 了 。"]),
        ("Owls\nThey hunt at night, mostly.\n", ["Owls", "They hunt at night , mostly ."]),
        (
            "The owl, being hungry, flew to\nNorway and then on to the far\nnorth. It stayed.\n",
            [
                "The owl , being hungry , flew to Norway and then on to the far north .",
                "It stayed .",
            ],
        ),
        ("(Owls (all of them) hunt.)", ["( Owls ( all of them ) hunt . )"]),
    ],
)
def test_prose_is_cut_into_sentences_and_words(read, text, sentences):
    assert spaced(read(text)) == sentences


def test_prose_keeps_its_text_and_spacing(read):
    first, second = read("Hi,  owl.\n\nBye.")
    lines = first.with_tags("abcd").to_conllu().splitlines()
    assert lines[:2] == ["# sent_id = 1", "# text = Hi, owl."]
    assert [row.split("\t")[9] for row in lines[2:6]] == ["SpaceAfter=No", "_"] * 2
    assert second.to_conllu().startswith("# sent_id = 2\n")
    assert second.location.endswith(":3")


def test_prose_loses_no_character(read):
    rng = random.Random(0)
    pieces = [
        *"aZ9.,!?\"'`“”‘’«»()।。-…$%&\u0301\u200d\u00a0\x1f",
        "  ",
        " ",
        ". ",
        "n't",
        "e\u0301",
        "\n",
    ]
    text = "".join(rng.choices(pieces, k=20_000))
    corpus = read(text, format="prose")
    assert "".join(word for s in corpus for word in s) == "".join(text.split())
    assert [s.words for s in read(conllu(corpus), "out.conllu")] == [s.words for s in corpus]


def test_the_demo_text_is_prose():
    from gensim.test.utils import datapath

    corpus = read_corpus(datapath("lee_background.cor"))
    assert 2600 < len(corpus) < 2800
    assert max(map(len, corpus)) < 100

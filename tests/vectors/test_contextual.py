"""Tokens' vectors and the cloze test, against the whole of a tiny encoder run directly."""

import math
import shutil
from collections import Counter
from itertools import chain

import numpy as np
import pytest
import torch
from tiny_xlm_r import WIDTH, build_encoder

from pyro_flowsyntax import InputError
from pyro_flowsyntax.vectors import familiarity
from pyro_flowsyntax.vectors.contextual import ContextualVectors, EncoderName, matches_probe, probe
from pyro_flowsyntax.vectors.familiarity import cloze_advantage
from pyro_flowsyntax.vectors.text import Text
from pyro_flowsyntax.vectors.transformer import Transformer, remembering

transformers = pytest.importorskip("transformers")

SENTENCES = [["the", "owl", "sees", "a", "cat"], ["mice", "hide"], ["the", "cat", "sleeps"]]
UNREADABLE = "ᏣᎳᎩ"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="module")
def encoder(folder):
    return Transformer(folder, progress=False)


@pytest.fixture(scope="module")
def whole_model(folder):
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder)
    return tokeniser, transformers.AutoModelForMaskedLM.from_pretrained(folder).eval()


def standard_vectors(folder, sentences):
    identity = np.eye(2 * WIDTH, dtype=np.float32)
    return ContextualVectors.fit(EncoderName(str(folder)), identity, Text.index(sentences), False)


def test_a_tokens_vector_is_two_standardised_layers_averaged_over_its_pieces(folder, whole_model):
    tokeniser, model = whole_model
    sentences, rows = [*SENTENCES, SENTENCES[0]], []
    for sentence in sentences:
        inputs = tokeniser(sentence, is_split_into_words=True, return_tensors="pt")
        layers = model(**inputs, output_hidden_states=True).hidden_states
        states = torch.cat([layers[1][0], layers[2][0]], 1).detach()
        rows += [states[slice(*inputs.word_to_tokens(i))].mean(0) for i in range(len(sentence))]
    expected = np.stack(rows)
    expected = (expected - expected.mean(0)) / expected.std(0)
    np.testing.assert_allclose(standard_vectors(folder, sentences)(sentences), expected, atol=1e-3)
    with remembering():
        remembered = standard_vectors(folder, sentences)(sentences)
    np.testing.assert_allclose(remembered, expected, atol=0.02)


def test_only_unreadable_tokens_have_zeros_in_sentences_of_any_length(folder):
    vectors = standard_vectors(folder, SENTENCES)
    sentences = [
        [],
        ["owls", UNREADABLE] * 300,
        ["!", "?"],
        [],
        ["x" * 999],
        [UNREADABLE, "\ud800"],
    ]
    is_readable = [word not in (UNREADABLE, "\ud800") for word in chain(*sentences)]
    assert vectors(sentences).any(1).tolist() == is_readable
    assert vectors([[]]).shape == (0, 2 * WIDTH)
    assert not vectors([[UNREADABLE]]).any()


def test_no_space_goes_before_a_mark_or_a_word_of_an_unspaced_script(encoder):
    pieces = map(encoder.tokeniser.convert_ids_to_tokens, encoder.pieces(["ox", "!", "語"]))
    assert list(pieces) == [["▁", "o", "x"], ["!"], ["語"]]


def test_a_probe_tells_encoders_apart(encoder, tmp_path):
    other = Transformer(build_encoder(tmp_path, seed=1), progress=False)
    assert matches_probe(encoder, probe(encoder).astype(np.float16))
    assert not matches_probe(other, probe(encoder))
    assert not matches_probe(encoder, np.ones(5))


def test_the_cloze_score_equals_a_direct_computation(encoder, whole_model, monkeypatch):
    monkeypatch.setattr("pyro_flowsyntax.vectors.transformer._GUESSES_AT_ONCE", 2)
    tokeniser, model = whole_model
    sentences = [*SENTENCES, ["42", "owls", "hunt", "the", "old", "mice", "in", "7", "barns"]] * 2

    def first_piece(word):
        return next(piece for piece in tokeniser.tokenize(word) if piece != "▁")

    counts = Counter(first_piece(word) for word in chain(*sentences) if word.isalpha())
    advantages, position = [], 0
    for sentence in sentences:
        pieces, answers = ["<s>"], {}
        for word in sentence:
            of_word = tokeniser.tokenize(word)
            if position % 5 == 0 and word.isalpha():
                of_word = [piece if piece == "▁" else "<mask>" for piece in of_word]
                answers[len(pieces) + of_word.index("<mask>")] = first_piece(word)
            pieces += of_word
            position += 1
        ids = torch.tensor([tokeniser.convert_tokens_to_ids([*pieces, "</s>"])])
        log_probabilities = model(ids).logits[0].log_softmax(-1)
        for gap, answer in answers.items():
            in_context = log_probabilities[gap, tokeniser.convert_tokens_to_ids(answer)].item()
            advantages.append(in_context - math.log(counts[answer] / counts.total()))
    assert len(advantages) == 7
    score = cloze_advantage(Text.index(sentences), encoder)
    assert score == pytest.approx(np.mean(advantages), abs=1e-4)


@pytest.mark.parametrize("words", [[UNREADABLE, UNREADABLE, "owl"], ["1", ".", "2"]])
def test_a_text_with_few_readable_words_fails_the_cloze_test(encoder, words):
    assert cloze_advantage(Text.index([words] * 10), encoder) == -math.inf


def test_the_cloze_test_takes_a_long_sentence_of_long_words(encoder):
    assert math.isfinite(cloze_advantage(Text.index([["x" * 40, "y" * 40] * 30]), encoder))


@pytest.mark.parametrize(
    "lengths",
    [[200_000], [1] * 200_000, [20] * 10_000, [9000] * 30, [100_000, *[1] * 100_000], [3, 31]],
    ids=["one line", "single words", "ordinary", "documents", "mixed", "tiny"],
)
def test_the_cloze_tests_sample_is_bounded_and_crosses_no_sentences_end(lengths):
    text = Text(["word"], np.zeros(sum(lengths), int), np.array(lengths))
    windows = familiarity._sample_windows(text)
    tokens = np.concatenate(windows)
    assert min(sum(lengths), 1000) <= len(tokens) == len(set(tokens)) <= 3000
    sentence_of_token = np.repeat(np.arange(len(lengths)), lengths)
    assert all(len(w) <= 30 and len(set(sentence_of_token[w])) == 1 for w in windows)


def test_a_full_gpu_or_a_wrong_device_is_not_blamed_on_the_encoder(folder, monkeypatch):
    with pytest.raises(InputError, match="cannot use the device 'abacus'"):
        Transformer(folder, device="abacus")

    def run_out(*_):
        raise torch.cuda.OutOfMemoryError

    monkeypatch.setattr(Transformer, "_load", run_out)
    with pytest.raises(torch.cuda.OutOfMemoryError):
        EncoderName(str(folder), "0" * 40).load()


def test_a_loaded_encoder_does_not_follow_changes_to_its_folder(folder, tmp_path):
    own_folder = shutil.copytree(folder, tmp_path / "encoder")
    encoder = Transformer(own_folder)
    before = probe(encoder)
    weights = own_folder / "model.safetensors"
    with weights.open("r+b") as file:
        file.write(bytes(weights.stat().st_size))
    np.testing.assert_array_equal(probe(encoder), before)

"""Each kind of encoder gives the vectors that its whole model gives for running text."""

import io
from collections import defaultdict
from operator import attrgetter

import numpy as np
import pytest
import torch
from tiny_encoders import ENCODERS, LAYERS, build, transformers

from pyro_flowsyntax.errors import InputError
from pyro_flowsyntax.vectors import hardware, transformer
from pyro_flowsyntax.vectors.pretrained import pretrained_vectors
from pyro_flowsyntax.vectors.text import Text

# Each word is written as it stands in running text, with any space before it.
SENTENCES = [
    [" the", " owl", " hunts", " mice", ",", " the", " cat", " sleeps", "."],
    [" owl", " a"],
]
FOR_ANY_SCRIPT = [[" don't", " 1990", " परिस्थिति"], [" a", "語言"]]
SENTENCEPIECE = "T5", "XLNet", "X-MOD"

# What a model applies after its last layer. The shortened model applies it too.
LAST_STEP = {
    "GPT-2": "ln_f",
    "Qwen": "norm",
    "Llama": "norm",
    "OPT": "decoder.final_layer_norm",
    "OPT-350m": "decoder.project_out",
    "T5": "encoder.final_layer_norm",
    "ByT5": "encoder.final_layer_norm",
}


def text_of(sentences):
    return Text.index([[word.strip() for word in sentence] for sentence in sentences])


@torch.no_grad()
def word_vectors_in_running_text(name, tokeniser, model, sentence):
    inputs = tokeniser("".join(sentence), return_special_tokens_mask=True, return_tensors="pt")
    encoder = model.encoder if model.config.is_encoder_decoder else model
    output = encoder(input_ids=inputs["input_ids"], output_hidden_states=True)
    states = output[0] if name == "CANINE" else output.hidden_states[LAYERS * 2 // 3]
    if name in LAST_STEP:
        states = attrgetter(LAST_STEP[name])(model)(states)
    states = states[inputs["special_tokens_mask"] == 0]
    ends = [len(tokeniser.tokenize("".join(sentence[:end]))) for end in range(1, len(sentence))]
    return [pieces.mean(0) for pieces in states.tensor_split(ends)]


@pytest.mark.parametrize("name", ENCODERS)
def test_vectors_are_those_of_running_text(name, tmp_path, capfd):
    tokeniser, model = build(name, tmp_path)
    sentences = SENTENCES if name in SENTENCEPIECE else SENTENCES + FOR_ANY_SCRIPT
    text = text_of(sentences)
    capfd.readouterr()
    found = pretrained_vectors(text, tmp_path, progress=False)
    assert capfd.readouterr().err == ""

    seen = defaultdict(list)
    for sentence in sentences:
        vectors = word_vectors_in_running_text(name, tokeniser, model, sentence)
        for word, vector in zip(sentence, vectors, strict=True):
            seen[word.strip()].append(vector)
    expected = [torch.stack(seen[word]).mean(0) for word in text.words]
    np.testing.assert_allclose(found, np.stack(expected), atol=1e-4)


@pytest.mark.parametrize("name", ENCODERS)
def test_very_short_and_very_long_sentences_are_read_in_bfloat16(name, tmp_path, monkeypatch):
    build(name, tmp_path)
    monkeypatch.setattr(hardware, "best_dtype", lambda *_: torch.bfloat16)
    text = Text.index([["."], ["owl"] * 300 + ["a" * 300]])
    vectors = pretrained_vectors(text, tmp_path, progress=False)
    assert np.isfinite(vectors).all() and vectors.any(axis=1).all()


def test_t5_needs_no_decoder(tmp_path):
    tokeniser, _ = build("T5", whole := tmp_path / "whole")
    transformers.T5EncoderModel.from_pretrained(whole).save_pretrained(half := tmp_path / "half")
    tokeniser.save_pretrained(half)
    text = text_of(SENTENCES)
    np.testing.assert_array_equal(pretrained_vectors(text, half), pretrained_vectors(text, whole))


def test_a_tokeniser_may_be_only_a_sentencepiece_model(tmp_path):
    import sentencepiece

    build("T5", tmp_path)
    (tmp_path / "tokenizer.json").unlink()
    saved = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["the owl hunts", "the cat hunts"]),
        model_writer=saved,
        vocab_size=16,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
        num_threads=1,
        minloglevel=2,
    )
    (tmp_path / "spiece.model").write_bytes(saved.getvalue())
    words = ["the", "owls", "chant"]
    expected = sentencepiece.SentencePieceProcessor(model_proto=saved.getvalue()).encode(words)
    assert transformer.Transformer(tmp_path, progress=False).pieces(words) == expected


def test_x_mod_without_a_language_is_refused(tmp_path):
    build("X-MOD", tmp_path, default_language=None)
    with pytest.raises(InputError, match='set "default_language" in its config.json'):
        pretrained_vectors(text_of(SENTENCES), tmp_path)


def test_a_model_that_does_not_read_text_is_refused(tmp_path):
    build("GPT-2", tmp_path)  # for its tokeniser
    config = transformers.ViTConfig(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8
    )
    transformers.ViTModel(config).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="its vit model gives no vectors for text"):
        pretrained_vectors(text_of(SENTENCES), tmp_path)

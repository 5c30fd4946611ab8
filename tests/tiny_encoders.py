"""Tiny, random models of several architectures, each with a tokeniser of its own kind."""

import string

import pytest
import torch

transformers = pytest.importorskip("transformers")

LAYERS = 6
_MERGES = [("Ġ", "t"), ("h", "e"), ("Ġt", "he"), ("Ġ", "o"), ("w", "l"), ("Ġo", "wl"), ("o", "wl")]
_BERT_SIZES = {
    "hidden_size": 16,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 2,
    "intermediate_size": 16,
    "initializer_range": 0.3,
}
_T5_SIZES = {"d_model": 16, "num_layers": LAYERS, "num_heads": 2, "d_kv": 8, "d_ff": 16}


def _byte_level(kind, special):
    from tokenizers.pre_tokenizers import ByteLevel

    pieces = [*special, *sorted(ByteLevel.alphabet()), *map("".join, _MERGES)]
    return kind(vocab={piece: i for i, piece in enumerate(pieces)}, merges=_MERGES)


def _roberta():
    return _byte_level(transformers.RobertaTokenizer, ["<s>", "<pad>", "</s>", "<unk>", "<mask>"])


def _gpt2():
    return _byte_level(transformers.GPT2Tokenizer, ["<|endoftext|>"])


def _qwen():
    return _byte_level(transformers.Qwen2Tokenizer, ["<|endoftext|>"])


def _llama():
    """A tokeniser of no special class, which ignores `add_prefix_space`."""
    return transformers.PreTrainedTokenizerFast(tokenizer_object=_qwen().backend_tokenizer)


def _unigram(special):
    pieces = [*special, "▁", "▁the", "▁owl", *string.ascii_letters, *".,"]
    return [(piece, -1.0) for piece in pieces]


def _t5():
    return transformers.T5Tokenizer(_unigram(["<pad>", "</s>", "<unk>"]), extra_ids=0)


def _xlnet():
    return transformers.XLNetTokenizer(
        _unigram(["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>"])
    )


def _xlm_r():
    return transformers.XLMRobertaTokenizer(_unigram(["<s>", "<pad>", "</s>", "<unk>", "<mask>"]))


def _byt5():
    return transformers.ByT5Tokenizer(extra_ids=0)


def _canine():
    return transformers.CanineTokenizer()


# For each name: the `model_type`, what makes its tokeniser, and its settings.
ENCODERS = {
    "RoBERTa": ("roberta", _roberta, _BERT_SIZES),
    "GPT-2": ("gpt2", _gpt2, _BERT_SIZES),
    "Qwen": ("qwen2", _qwen, _BERT_SIZES | {"num_key_value_heads": 2}),
    "Llama": ("llama", _llama, _BERT_SIZES),
    "OPT": ("opt", _gpt2, _BERT_SIZES | {"ffn_dim": 16, "word_embed_proj_dim": 16}),
    "OPT-350m": (
        "opt",
        _gpt2,
        _BERT_SIZES | {"ffn_dim": 16, "word_embed_proj_dim": 8, "do_layer_norm_before": False},
    ),
    "Longformer": ("longformer", _roberta, _BERT_SIZES | {"attention_window": [32] * LAYERS}),
    "BART": (
        "bart",
        _roberta,
        {"d_model": 16, "encoder_layers": LAYERS, "decoder_layers": 1, "init_std": 0.3}
        | {"encoder_ffn_dim": 16, "decoder_ffn_dim": 16},
    ),
    "T5": ("t5", _t5, _T5_SIZES),
    "ByT5": ("t5", _byt5, _T5_SIZES),
    "CANINE": ("canine", _canine, _BERT_SIZES | {"num_hash_buckets": 512}),
    "XLNet": (
        "xlnet",
        _xlnet,
        {"d_model": 16, "n_layer": LAYERS, "n_head": 2, "d_inner": 16, "initializer_range": 0.3},
    ),
    "X-MOD": (
        "xmod",
        _xlm_r,
        _BERT_SIZES | {"languages": ["en_XX", "de_DE"], "default_language": "de_DE"},
    ),
}


def build(name, folder, **changes):
    """Save a model in `folder`, with these changes of settings. Return its tokeniser and it."""
    model_type, make_tokeniser, settings = ENCODERS[name]
    tokeniser = make_tokeniser()
    settings = settings | changes
    if model_type != "canine":  # It hashes characters, and has no vocabulary.
        settings["vocab_size"] = len(tokeniser)
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(model_type, **settings)
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(folder)
    tokeniser.save_pretrained(folder)
    return tokeniser, model

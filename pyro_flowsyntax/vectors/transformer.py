"""Token vectors from a Hugging Face encoder's middle layers. Needs the `pretrained` extra."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import regex
import torch
from torch.nn.functional import cross_entropy, pad
from tqdm import tqdm

from ..corpus.punctuation import is_punctuation
from ..parallel.sharing import on_threads, serial_torch
from . import architectures
from .sources import (
    XLM_R_TYPE,
    check_pretrained,
    declared_weights,
    encoder_folder,
    reporting_load_errors,
)
from .text import Text

_DEPTH = 2 / 3  # Lower layers hold spelling, and the last ones their training task.
_LOWER_DEPTH = 5 / 12  # of a second layer, which the contextual network also reads
_MAX_WINDOW_PIECES = 256  # The cost of attention grows with the square of this.
_MAX_WORD_PIECES = 16  # Of a longer word, the two ends are kept.
_MAX_WORD_BYTES = 64  # The same, where a piece may be one byte of a letter.
_CPU_BATCH_PIECES = 1024  # for each thread
_GPU_BATCH_PIECES = 8192
_GUESSES_AT_ONCE = 100  # Each has a score for every piece, and XLM-R has 250,000 pieces.
_MIN_BFLOAT16_WIDTH = 256  # A narrower model is quick in any precision.
# The arguments that keep transformers from making a request, or running code from a folder.
_LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False, "token": False}
_SPACE_PIECE = "▁"  # SentencePiece's
# Scripts that are written without spaces between words.
_UNSPACED = regex.compile(r"[\p{Line_Break=ID}\p{Line_Break=CJ}\p{Line_Break=SA}]")

Pieces = list[int]  # the ids of one word's subword pieces

# The vectors of each window that has been read, while `remembering`.
_memory: ContextVar[dict[tuple, np.ndarray] | None] = ContextVar("memory", default=None)


class MaskedInput(NamedTuple):
    """A text's pieces, some of them masked, and the positions at which to guess the piece."""

    ids: list[int]
    gaps: list[int]


class Transformer:
    """A Hugging Face tokeniser, and the lower two thirds of its model's layers.

    Args:
        name: The encoder's folder, or its name on the Hugging Face hub.
        progress: Whether to show progress bars while it loads.
        trust_pickle: Whether its weights may be a pickle.
        revision: The commit of an encoder on the hub. None is its latest.
        device: Where it runs. Its results always come back to the CPU.

    Attributes:
        folder: Where its files are.
        device: Where its weights are.
        prefix: The ids that go before a text, such as [CLS].
        suffix: Those that go after it.
        width: The size of its vectors.
        window_size: How many pieces it reads at once, besides its special tokens.
        batch_pieces: How many pieces a batch of windows may have. It has at least one window.
    """

    def __init__(
        self,
        name: str | os.PathLike[str],
        progress: bool = True,
        trust_pickle: bool = False,
        revision: str | None = None,
        device: str | torch.device = "cpu",
    ) -> None:
        check_pretrained(name, trust_pickle)
        self.device = torch.device(device)
        with reporting_load_errors(os.fspath(name)), _quiet_loading(progress):
            self.folder = encoder_folder(name, trust_pickle, revision)
            self.tokeniser, model = _load(self.folder, os.fspath(name), trust_pickle)
            self.model = _placed(model, self.device)
            self._trust_pickle = trust_pickle
            self._needs_spaces = _needs_spaces(self.tokeniser)
            self._space = _space_piece(self.tokeniser, self._needs_spaces)
            self.prefix, self.suffix = _special_tokens(self.tokeniser)

            config = self.model.config
            positions = architectures.most_positions(config) or _MAX_WINDOW_PIECES
            longest = min(_MAX_WINDOW_PIECES, self.tokeniser.model_max_length, positions)
            self.window_size: int = longest - len(self.prefix) - len(self.suffix)
            batch_pieces = _CPU_BATCH_PIECES if self.device.type == "cpu" else _GPU_BATCH_PIECES
            self.batch_pieces = batch_pieces if architectures.takes_batches(config) else 0
            self.width = self._try_out()

    def _try_out(self) -> int:
        """Read two words, and return the size of their vectors.

        A model that needs more than text, or gives no vector for each piece, is thus refused
        while it loads. The size cannot be taken from the configuration, since OPT's may differ.
        """
        if self.model.config.model_type == XLM_R_TYPE:  # It is known to work.
            return self.model.config.hidden_size
        try:
            return self.encode([self.pieces(["a", "."])]).shape[-1]
        except Exception as error:  # Each architecture raises its own kinds.
            kind = self.model.config.model_type
            raise ValueError(f"its {kind} model gives no vectors for text: {error}") from error

    def pieces(self, words: Sequence[str]) -> list[Pieces]:
        """Return each word's pieces. A word that the tokeniser erases has none."""
        # The tokeniser refuses a lone surrogate, which is what Python makes of an invalid byte.
        valid_words = [word.encode(errors="ignore").decode() for word in words]
        if self._needs_spaces:
            valid_words = [word if _UNSPACED.match(word) else " " + word for word in valid_words]
        all_pieces = self.tokeniser(
            [[word] for word in valid_words],
            is_split_into_words=True,
            add_special_tokens=False,
            verbose=False,
        )["input_ids"]
        for word, ids in zip(words, all_pieces, strict=True):
            # The encoder has seldom seen a space before these.
            follows_no_space = is_punctuation(word) or _UNSPACED.match(word)
            if follows_no_space and len(ids) > 1 and ids[0] == self._space:
                del ids[0]
        longest = _MAX_WORD_BYTES if self._needs_spaces else _MAX_WORD_PIECES
        half = min(longest, self.window_size) // 2
        return [ids if len(ids) <= 2 * half else ids[:half] + ids[-half:] for ids in all_pieces]

    def can_read(self, pieces: Sequence[Pieces]) -> np.ndarray:
        """Return [words] whether each word has a piece that the encoder knows.

        The vector of any other word shows only its position in the sentence.
        """
        empty = {self.tokeniser.unk_token_id, self._space}
        return np.array([not empty.issuperset(word) for word in pieces], dtype=bool)

    def first_piece(self, word: Pieces) -> int:
        """Return the first of a word's pieces that is more than a space, or 0 if there is none."""
        return next((piece for piece in word if piece != self._space), 0)

    def log_probabilities_in_gaps(
        self, inputs: Sequence[MaskedInput], answers: np.ndarray
    ) -> np.ndarray:
        """Return log p(answer | context) for each gap of the inputs, given the answers' ids [gaps].

        It loads all the layers again, with the head that predicts masked pieces.
        """
        import transformers

        with reporting_load_errors(str(self.folder)), _quiet_loading(progress=False):
            kind, config = transformers.AutoModelForMaskedLM, _load_config(self.folder)
            model = _placed(
                _load_weights(kind, self.folder, config, self._trust_pickle), self.device
            )

        @torch.inference_mode()
        def states_in_gaps(masked: MaskedInput) -> torch.Tensor:
            ids = torch.tensor([masked.ids], device=self.device)
            gaps = torch.tensor(masked.gaps, device=self.device)
            return model.base_model(ids)[0][0, gaps]

        log_probabilities = []
        with serial_torch(), torch.inference_mode():
            states = torch.cat(list(on_threads(states_in_gaps, inputs)))  # [gaps, width]
            targets = torch.from_numpy(answers).to(self.device)
            for start in range(0, len(states), _GUESSES_AT_ONCE):
                gaps = slice(start, start + _GUESSES_AT_ONCE)
                logits = model.lm_head(states[gaps]).float()  # [gaps, all pieces]
                log_probabilities.append(-cross_entropy(logits, targets[gaps], reduction="none"))
        return torch.cat(log_probabilities).cpu().numpy()

    def encode(self, windows: Sequence[Sequence[Pieces]]) -> np.ndarray:
        """Run the model on a batch.

        Args:
            windows: Stretches of words, each with at most `window_size` pieces in all.

        Returns:
            [words, layers, width] the mean over each word's pieces, for the windows end to end.
            XLM-R gives two layers, the lower one first. Other encoders give one.
        """
        rows = [torch.tensor([*self.prefix, *chain(*window), *self.suffix]) for window in windows]
        padding = self.tokeniser.pad_token_id or 0
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=padding)
        config = self.model.config
        shortfall = max(architectures.fewest_positions(config) - ids.size(1), 0)
        ids = pad(ids, (0, shortfall), value=padding)
        lengths = torch.tensor([len(row) for row in rows])[:, None]  # [windows, 1]
        positions = torch.arange(ids.size(1))  # [pieces]
        attention_mask = (positions < lengths).long()
        has_two_layers = config.model_type == XLM_R_TYPE
        with torch.inference_mode():
            output = self.model(
                input_ids=ids.to(self.device),
                attention_mask=attention_mask.to(self.device),
                output_hidden_states=has_two_layers,
            )
        layers = [output[0]]
        if has_two_layers:
            lower_layer = round(config.num_hidden_layers * _LOWER_DEPTH / _DEPTH)
            layers.insert(0, output.hidden_states[lower_layer])
        states = torch.stack(layers, -2).cpu()  # [windows, pieces, layers, width]

        in_word = (positions >= len(self.prefix)) & (positions < lengths - len(self.suffix))
        piece_vectors = states[in_word].float().numpy()  # [pieces, layers, width]
        piece_counts = np.array([len(word) for window in windows for word in window])
        first_pieces = np.cumsum(piece_counts) - piece_counts
        sums = np.add.reduceat(piece_vectors, first_pieces)
        return sums / piece_counts[:, None, None].astype(np.float32)


@contextmanager
def remembering() -> Iterator[None]:
    """Return a context in which XLM-R reads no sentence twice. It holds 3 kB for each word."""
    outer_memory = _memory.get()
    token = _memory.set({} if outer_memory is None else outer_memory)
    try:
        yield
    finally:
        _memory.reset(token)


def encode_tokens(
    text: Text, encoder: Transformer, sentences: np.ndarray, progress: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Run the encoder over some sentences of a text.

    Args:
        text: The text.
        encoder: The encoder.
        sentences: The numbers of the sentences to read.
        progress: Whether to show a progress bar.

    Yields:
        For each sentence or part of a long one, in any order, [tokens] positions in the text and
        [tokens, layers, width] their vectors. Tokens that the encoder cannot read are left out.
    """
    pieces = encoder.pieces(text.words)
    piece_counts = np.array([len(word) for word in pieces])[text.ids]  # [tokens]
    readable = encoder.can_read(pieces)[text.ids]  # [tokens]

    def pieces_of(window: np.ndarray) -> list[Pieces]:
        return [pieces[word] for word in text.ids[window]]

    def key_of(window: np.ndarray) -> tuple:
        return encoder.folder, *map(tuple, pieces_of(window))

    def encode(batch: list[np.ndarray]) -> list[np.ndarray]:
        vectors = encoder.encode(list(map(pieces_of, batch)))
        return np.split(vectors, np.cumsum([len(window) for window in batch])[:-1])

    # Windows with the same pieces are read once.
    occurrences: dict[tuple, list[np.ndarray]] = defaultdict(list)
    for start, length in zip(text.starts[sentences], text.lengths[sentences], strict=True):
        for window in _windows(np.arange(start, start + length), piece_counts, encoder.window_size):
            occurrences[key_of(window)].append(window)

    def at_occurrences(key: tuple, vectors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for window in occurrences[key]:
            kept = readable[window]
            yield window[kept], vectors[kept].astype(np.float32)

    memory = _memory.get() if encoder.model.config.model_type == XLM_R_TYPE else None
    unread = []
    for key, windows in occurrences.items():
        if memory is not None and key in memory:
            yield from at_occurrences(key, memory[key])
        else:
            unread.append(windows[0])

    batches = _batches(unread, piece_counts, encoder.batch_pieces)
    with _progress_bar(sum(map(len, unread)), progress and bool(unread)) as bar:
        for batch, by_window in zip(batches, on_threads(encode, batches), strict=True):
            for key, vectors in zip(map(key_of, batch), by_window, strict=True):
                if memory is not None:  # The first reader gets what later ones will.
                    vectors = memory[key] = vectors.astype(np.float16)
                yield from at_occurrences(key, vectors)
            bar.update(sum(map(len, batch)))


def _windows(positions: np.ndarray, piece_counts: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Halve a sentence's token positions until each part has at most `size` pieces."""
    positions = positions[piece_counts[positions] > 0]
    if piece_counts[positions].sum() > size:
        for half in np.array_split(positions, 2):
            yield from _windows(half, piece_counts, size)
    elif len(positions):
        yield positions


def _batches(
    windows: list[np.ndarray], piece_counts: np.ndarray, batch_pieces: int
) -> list[list[np.ndarray]]:
    """Group windows of similar length, which need little padding."""
    longest_first = sorted(windows, key=lambda window: -piece_counts[window].sum())
    batches, start = [], 0
    while start < len(longest_first):
        padded_length = piece_counts[longest_first[start]].sum()
        batch_size = max(batch_pieces // padded_length, 1)
        batches.append(longest_first[start : start + batch_size])
        start += batch_size
    return batches


def _progress_bar(words: int, shown: bool) -> tqdm:
    # Frequent redrawing suits a terminal or a notebook, but would fill a log file.
    is_interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
    seconds = 0.2 if is_interactive else 20
    return tqdm(total=words, desc="encoding", unit=" words", mininterval=seconds, disable=not shown)


def _needs_spaces(tokeniser: Any) -> bool:
    """Return whether a word must bring its own space, to be split as it is in running text.

    BERT's and SentencePiece's tokenisers mark where a word begins. To those that read bytes or
    characters, a word without a space is the rest of the word before it. Their option
    `add_prefix_space` is no remedy: some ignore it, and Qwen's adds spaces inside words too.
    """
    one_word, two_words = tokeniser(["a", "a a"], add_special_tokens=False)["input_ids"]
    return two_words != one_word + one_word


def _space_piece(tokeniser: Any, needs_spaces: bool) -> int | None:
    """Return the id of the piece that is only a space, if there is one."""
    if not needs_spaces:
        return tokeniser.get_vocab().get(_SPACE_PIECE)
    ids = tokeniser(" ", add_special_tokens=False)["input_ids"]
    return ids[0] if len(ids) == 1 else None


def _special_tokens(tokeniser: Any) -> tuple[list[int], list[int]]:
    """Return the ids that the tokeniser puts before a text and after it, like [CLS] and [SEP]."""
    example = tokeniser(["a"], is_split_into_words=True, return_special_tokens_mask=True)
    ids = example["input_ids"]
    ordinary = [i for i, special in enumerate(example["special_tokens_mask"]) if not special]
    return ids[: ordinary[0]], ids[ordinary[-1] + 1 :]


def _load(folder: Path, name: str, trust_pickle: bool) -> tuple[Any, Any]:
    """Return the tokeniser and the shortened model."""
    import transformers

    config = _load_config(folder)
    architectures.check_language(config, name)
    architectures.keep_lower_layers(config, _DEPTH)
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder, **_LOCAL)
    # A folder without a tokeniser's files gives an empty one, and no error.
    if len(tokeniser) <= len(tokeniser.all_special_ids) + 1:
        raise ValueError("it has no tokeniser")

    kind = transformers.AutoModel
    if type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING:
        # This leaves out T5's decoder, as some files do.
        kind = transformers.AutoModelForTextEncoding
    model = _load_weights(kind, folder, config, trust_pickle)
    if len(tokeniser) > getattr(config, "vocab_size", len(tokeniser)):
        raise ValueError("its tokeniser has more pieces than its model")
    encoder = model.get_encoder() if config.is_encoder_decoder else model
    return tokeniser, encoder


def _load_config(folder: Path) -> Any:
    import transformers

    config = transformers.AutoConfig.from_pretrained(folder, **_LOCAL)
    # config.json can defer to another file, which must not name weights that were not checked.
    config.transformers_weights = declared_weights(folder)
    return config


def _load_weights(kind: Any, folder: Path, config: Any, trust_pickle: bool) -> Any:
    """Return a model of this kind, with the weights in the folder."""
    with torch.random.fork_rng([]):
        model, report = kind.from_pretrained(
            folder,
            config=config,
            use_safetensors=None if trust_pickle else True,
            # A config could otherwise name kernels on the hub, which are code.
            attn_implementation=None,
            experts_implementation=None,
            output_loading_info=True,
            **_LOCAL,
        )
    # Missing weights would be left random. The pooler is not used.
    missing = [key for key in report["missing_keys"] if "pooler" not in key]
    if missing:
        raise ValueError(f"it lacks weights, such as {min(missing)}")
    return model.eval()


def _placed(model: Any, device: torch.device) -> Any:
    """Return the model on the device, in the precision that suits that device."""
    return model.to(device, _dtype(model.config.hidden_size, device))


def _dtype(width: int, device: torch.device) -> torch.dtype:
    """Return bfloat16 where it is faster, since its precision is enough for averages."""
    if width >= _MIN_BFLOAT16_WIDTH and _has_bfloat16(device):
        return torch.bfloat16
    return torch.float32


def _has_bfloat16(device: torch.device) -> bool:
    """Return whether the device's hardware multiplies in bfloat16. Emulating it is slow."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)  # Ampere or later
    if device.type != "cpu" or not hasattr(torch.cpu, "get_capabilities"):
        return False
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


@contextmanager
def _quiet_loading(progress: bool) -> Iterator[None]:
    """Hide the warning about the layers that are left out, and progress bars if not wanted."""
    from transformers import logging

    verbosity = logging.get_verbosity()
    hide_bars = logging.is_progress_bar_enabled() and not progress
    logging.set_verbosity_error()
    if hide_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if hide_bars:
            logging.enable_progress_bar()

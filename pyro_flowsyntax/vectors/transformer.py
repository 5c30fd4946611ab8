"""Token vectors from a Hugging Face encoder's middle layers. Needs the `pretrained` extra."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import regex
import torch
from torch.nn.functional import cross_entropy
from tqdm import tqdm

from ..corpus.punctuation import is_punctuation
from ..parallel.sharing import Item, Result, on_threads, serial_torch
from . import hardware, hugging_face, xlm_r
from .hardware import Device
from .hugging_face import HuggingFaceModel, quiet_loading
from .sources import XLM_R_TYPE, check_pretrained, encoder_folder, model_type, reporting_load_errors
from .text import Text

_MAX_WINDOW_PIECES = 256  # The cost of attention grows with the square of this.
_MAX_WORD_PIECES = 16  # Of a longer word, the two ends are kept.
_MAX_WORD_BYTES = 64  # The same, where a piece may be one byte of a letter.
_GUESSES_AT_ONCE = 100  # Each has a score for every piece, and XLM-R has 250,000 pieces.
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
        device: Where it runs.
        model: Its layers.
        kind: Its architecture, such as "bert".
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
        device: Device = "cpu",
    ) -> None:
        check_pretrained(name, trust_pickle)
        self.device = hardware.full_name(device)
        self._trust_pickle = trust_pickle
        with reporting_load_errors(os.fspath(name)), quiet_loading(progress):
            self.folder = encoder_folder(name, trust_pickle, revision)
            self.tokeniser, self.model = self._load(os.fspath(name))
            if len(self.tokeniser) > (self.model.vocabulary_size or len(self.tokeniser)):
                raise ValueError("its tokeniser has more pieces than its model")
            self.kind = model_type(self.folder)
            self._needs_spaces = _needs_spaces(self.tokeniser)
            self._space = _space_piece(self.tokeniser, self._needs_spaces)
            self.prefix, self.suffix = _special_tokens(self.tokeniser)

            positions = self.model.most_positions or _MAX_WINDOW_PIECES
            longest = min(_MAX_WINDOW_PIECES, self.tokeniser.model_max_length, positions)
            self.window_size: int = longest - len(self.prefix) - len(self.suffix)
            self.batch_pieces = (
                hardware.batch_pieces(self.device) if self.model.takes_batches else 0
            )
            self.width = self._try_out()

    def _load(self, name: str) -> tuple[Any, xlm_r.XlmR | HuggingFaceModel]:
        """Return the tokeniser and the layers. XLM-R has faster code of its own."""
        if xlm_r.is_standard(self.folder):
            # The files in the hub's cache are never rewritten.
            layers = xlm_r.XlmR(self.folder, self.device, file_may_change=Path(name).is_dir())
            return xlm_r.load_tokeniser(self.folder), layers
        tokeniser = hugging_face.load_tokeniser(self.folder)
        padding = tokeniser.pad_token_id or 0
        model = HuggingFaceModel(self.folder, name, self._trust_pickle, self.device, padding)
        return tokeniser, model

    def _try_out(self) -> int:
        """Read two words, and return the size of their vectors.

        A model that needs more than text, or gives no vector for each piece, is thus refused
        while it loads. The size cannot be taken from the configuration, since OPT's may differ.
        """
        try:
            rows = [self._row(self.pieces(["a", "."]))]
            with serial_torch():
                return self.model.piece_vectors(rows).size(-1)
        except Exception as error:  # Each architecture raises its own kinds.
            raise ValueError(f"its {self.kind} model gives no vectors for text: {error}") from error

    def _row(self, window: Sequence[Pieces]) -> list[int]:
        """Return the ids that the model reads for these words."""
        return [*self.prefix, *chain(*window), *self.suffix]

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

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Yield `task(item)` for each item. A CPU does several at once, and a GPU one."""
        return on_threads(task, items) if self.device.type == "cpu" else map(task, items)

    def log_probabilities_in_gaps(
        self, inputs: Sequence[MaskedInput], answers: np.ndarray
    ) -> np.ndarray:
        """Return log p(answer | context) for each gap of the inputs, given the answers' ids [gaps].

        It loads all the layers again, with the head that predicts masked pieces.
        """
        with reporting_load_errors(str(self.folder)), quiet_loading(progress=False):
            model = hugging_face.load_masked_language_model(
                self.folder, self._trust_pickle, self.device
            )

        @torch.inference_mode()
        def states_in_gaps(masked: MaskedInput) -> torch.Tensor:
            ids = torch.tensor([masked.ids], device=self.device)
            gaps = torch.tensor(masked.gaps, device=self.device)
            return model.base_model(ids)[0][0, gaps]

        log_probabilities = []
        with serial_torch(), torch.inference_mode():
            states = torch.cat(list(self.map(states_in_gaps, inputs)))  # [gaps, width]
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
        rows = [self._row(window) for window in windows]
        by_row = self.model.piece_vectors(rows).split([len(row) for row in rows])
        in_words = [row[len(self.prefix) : len(row) - len(self.suffix)] for row in by_row]
        piece_vectors = torch.cat(in_words).float().numpy()  # [pieces, layers, width]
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

    memory = _memory.get() if encoder.kind == XLM_R_TYPE else None
    unread = []
    for key, windows in occurrences.items():
        if memory is not None and key in memory:
            yield from at_occurrences(key, memory[key])
        else:
            unread.append(windows[0])

    batches = _batches(unread, piece_counts, encoder.batch_pieces)
    with _progress_bar(sum(map(len, unread)), progress and bool(unread)) as bar:
        for batch, by_window in zip(batches, encoder.map(encode, batches), strict=True):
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
        piece = tokeniser.convert_tokens_to_ids(_SPACE_PIECE)
        return None if piece == tokeniser.unk_token_id else piece
    ids = tokeniser(" ", add_special_tokens=False)["input_ids"]
    return ids[0] if len(ids) == 1 else None


def _special_tokens(tokeniser: Any) -> tuple[list[int], list[int]]:
    """Return the ids that the tokeniser puts before a text and after it, like [CLS] and [SEP]."""
    example = tokeniser(["a"], is_split_into_words=True, return_special_tokens_mask=True)
    ids = example["input_ids"]
    ordinary = [i for i, special in enumerate(example["special_tokens_mask"]) if not special]
    return ids[: ordinary[0]], ids[ordinary[-1] + 1 :]

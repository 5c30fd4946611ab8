"""Writing sentences as CoNLL-U."""

import os
import re
import sys
from collections.abc import Iterable, Iterator

from ..files import compressed_write
from .sentence import as_sentence
from .surface import spelled_text

_SENT_ID_COMMENT = re.compile(r"^#\s*sent_id *= *(.*)", re.MULTILINE)
_TEXT_COMMENT = re.compile(r"^#\s*text *=", re.MULTILINE)
_LATER_RANK_COMMENT = re.compile(r"^# rank = (?!1$)(\d+)$", re.MULTILINE)  # any but the first
_SENTENCE_NUMBER = re.compile("[1-9][0-9]{0,11}")


def write_corpus(
    sentences: Iterable[Iterable[str]], path: str | os.PathLike[str] | None = None
) -> None:
    """Write sentences as CoNLL-U in UTF-8, one at a time.

    A sentence that lacks a `text` comment or a unique `sent_id` gets one. The file appears only
    when the last sentence has been written, so it may also be the file that is being read.

    Args:
        sentences: Sentence objects, or lists of words.
        path: The file, which is compressed if its name ends in .gz, .bz2, .xz or .zst. None or
            "-" writes to standard output.
    """
    write_blocks(conllu_blocks(sentences), path)


def write_blocks(blocks: Iterable[str], path: str | os.PathLike[str] | None) -> None:
    """Write pieces of text in UTF-8 to `path`, which is understood as in `write_corpus`."""
    if path is not None and os.fspath(path) != "-":
        with compressed_write(path) as file:
            file.writelines(block.encode() for block in blocks)
    elif hasattr(sys.stdout, "buffer"):
        # Bytes, since the text layer would use the locale's encoding and line ends.
        sys.stdout.flush()
        for block in blocks:
            sys.stdout.buffer.write(block.encode())
        sys.stdout.buffer.flush()
    else:  # A notebook's output takes only text.
        for block in blocks:
            sys.stdout.write(block)


def conllu_blocks(sentences: Iterable[Iterable[str]]) -> Iterator[str]:
    """Yield each sentence as CoNLL-U, with the `sent_id` and `text` comments that UD requires."""
    used_ids = _SentenceIds()
    for sentence in map(as_sentence, sentences):
        comments, table = _split_comments(sentence.to_conllu())
        comments = _with_unique_id(comments, used_ids)
        if not _TEXT_COMMENT.search(comments):
            rows = table.removesuffix("\n\n").split("\n")
            is_plainly_spaced = len(rows) == len(sentence) and "SpaceAfter=No" not in table
            text = " ".join(sentence) if is_plainly_spaced else spelled_text(sentence)
            comments += f"# text = {text}\n"
        yield comments + table


class _SentenceIds:
    """The sentence ids that have been written, so that none is written twice."""

    def __init__(self) -> None:
        # Most ids are just their sentence's number, and each of those takes one byte here.
        # Sentences count from 1, so the first byte is not used.
        self._id_is_number = bytearray(1)
        self._other_ids: set[str] = set()

    def assign(self, given_id: str, rank: str | None) -> str:
        """Return an unused id for the next sentence, and record it.

        Args:
            given_id: The id that the sentence already has, or "".
            rank: If this is a further analysis of the previous sentence, its rank.
        """
        if rank is None:
            self._id_is_number.append(False)
        number = str(len(self._id_is_number) - 1)

        if given_id:
            sentence_id = given_id
        elif rank is None:
            sentence_id = number
        else:
            sentence_id = f"{number}-rank{rank}"
        while self._is_used(sentence_id):  # as happens when several files are read
            sentence_id += f"-{number}"

        if sentence_id == number:
            self._id_is_number[-1] = True
        else:
            self._other_ids.add(sentence_id)
        return sentence_id

    def _is_used(self, sentence_id: str) -> bool:
        if sentence_id in self._other_ids:
            return True
        if not _SENTENCE_NUMBER.fullmatch(sentence_id):
            return False
        number = int(sentence_id)
        return number < len(self._id_is_number) and bool(self._id_is_number[number])


def _split_comments(conllu: str) -> tuple[str, str]:
    """Split one sentence's CoNLL-U into its comment lines and the rest."""
    end = 0
    while conllu.startswith("#", end):
        end = conllu.index("\n", end) + 1
    return conllu[:end], conllu[end:]


def _with_unique_id(comments: str, used_ids: _SentenceIds) -> str:
    """Return the comment lines with a `sent_id` that no earlier sentence has."""
    rank_match = _LATER_RANK_COMMENT.search(comments)
    rank = rank_match[1] if rank_match else None
    id_match = _SENT_ID_COMMENT.search(comments)
    if id_match is None:
        return f"{comments}# sent_id = {used_ids.assign('', rank)}\n"
    id_without_spaces = "_".join(id_match[1].split())  # UD allows none.
    sentence_id = used_ids.assign(id_without_spaces, rank)
    return comments[: id_match.start(1)] + sentence_id + comments[id_match.end(1) :]

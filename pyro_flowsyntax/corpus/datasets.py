"""Downloading the treebanks that the documentation uses."""

import csv
import os
import zipfile
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..files import atomic_write


class Dataset(NamedTuple):
    """A dataset that can be downloaded.

    Attributes:
        description: What it holds, in one line.
        licence: The terms of its use.
        files: The URL of each of its files, with the file's SHA-256 checksum.
    """

    description: str
    licence: str
    files: dict[str, str]


_NLTK = "https://raw.githubusercontent.com/nltk/nltk_data/5db857e6f7df11eabb5e5665836db9ec8df07e28"
_UD = "https://raw.githubusercontent.com/UniversalDependencies/UD_{treebank}/r2.16"
_EWT = _UD.format(treebank="English-EWT")

DATASETS = {
    "wsj-sample": Dataset(
        "NLTK's sample of the Penn Treebank: 3,914 sentences with tags and dependency trees",
        "Copyright Linguistic Data Consortium; for non-commercial use only",
        {
            f"{_NLTK}/packages/corpora/dependency_treebank.zip": (
                "0df483999f1391f32b141d6047d8ce19efd0a5a3e63ca019bfc4af8530f51fbd"
            ),
        },
    ),
    "ud-english-ewt": Dataset(
        "The Universal Dependencies English Web Treebank, release 2.16",
        "CC BY-SA 4.0 (https://creativecommons.org/licenses/by-sa/4.0/)",
        {
            f"{_EWT}/en_ewt-ud-train.conllu": (
                "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b"
            ),
            f"{_EWT}/en_ewt-ud-dev.conllu": (
                "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6"
            ),
            f"{_EWT}/en_ewt-ud-test.conllu": (
                "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd"
            ),
        },
    ),
}


def _treebank_group(group: str, description: str) -> Dataset:
    """Return the UD treebanks that treebanks.tsv lists under `group`, as one dataset."""
    with Path(__file__).with_name("treebanks.tsv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["group"] == group]
    licences = []
    files = {}
    for row in rows:
        licence = f"{row['treebank']} ({row['licence']})"
        if licence not in licences:
            licences.append(licence)
        repository = _UD.format(treebank=row["treebank"])
        files[f"{repository}/{row['file']}"] = row["sha256"]
    return Dataset(f"{description}, from Universal Dependencies 2.16", ", ".join(licences), files)


DATASETS["ud-suite"] = _treebank_group(
    "suite", "The twelve languages on which results are measured"
)
DATASETS["ud-other"] = _treebank_group(
    "other", "Eighteen of the languages from which the shipped networks are built"
)
DATASETS["ud-more"] = _treebank_group(
    "more", "Forty more of the languages from which the shipped networks are built"
)
DATASETS["ud-hindi-pud"] = _treebank_group(
    "hindi", "1,000 sentences of Hindi, from which the shipped networks also learn"
)


def fetch(name: str, folder: str | os.PathLike[str] | None = None) -> list[Path]:
    """Download a dataset. A file that is already there with the right checksum is kept.

    Args:
        name: A key of `DATASETS`.
        folder: Where to put the files. By default it is the user's cache.

    Returns:
        The paths of the dataset's corpus files.

    Raises:
        InputError: If the name is unknown, or a download fails.
    """
    import pooch

    if name not in DATASETS:
        raise InputError(f"unknown dataset {name!r}; choose from {', '.join(DATASETS)}")
    if folder is None:
        folder = pooch.os_cache("pyro_flowsyntax")
    folder = Path(folder).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from error

    checksums = DATASETS[name].files
    paths = {url: folder / url.rpartition("/")[2] for url in checksums}
    for url, path in paths.items():
        try:
            pooch.retrieve(url, f"sha256:{checksums[url]}", fname=path.name, path=folder)
        except ValueError as error:
            raise InputError(f"the download of {url} has the wrong checksum; try again") from error
        except OSError as error:  # The errors of requests are of this type too.
            reason = error.strerror or type(error).__name__
            missing = [other for other in paths if other == url or not paths[other].exists()]
            raise InputError(
                f"cannot download {name} ({reason}); fetch "
                f"{' and '.join(missing)} into {folder} yourself, then run this again"
            ) from error

    corpus_files = []
    for path in paths.values():
        if path.suffix == ".zip":
            joined = folder / f"{name}.conll"
            _join_tables(path, joined)
            corpus_files.append(joined)
        else:
            corpus_files.append(path)
    return corpus_files


def _join_tables(archive_path: Path, target: Path) -> None:
    """Join NLTK's three-column files into one, numbering the rows as the paper's code expects."""
    with zipfile.ZipFile(archive_path) as archive, atomic_write(target) as file:
        members = sorted(name for name in archive.namelist() if name.endswith(".dp"))
        for member in members:
            for sentence in archive.read(member).split(b"\n\n"):
                rows = sentence.strip().splitlines()
                for number, row in enumerate(rows, 1):
                    file.write(b"%d\t%s\n" % (number, row))
                if rows:
                    file.write(b"\n")

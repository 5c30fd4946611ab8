"""Executes the notebooks, each in a new kernel and an empty folder, and stops at an error.

python notebooks/run.py                                 # check them all
python notebooks/run.py --save notebooks/3_tags.ipynb   # store one's outputs
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

SECONDS_PER_CELL = 600
KERNEL_ENVIRONMENT = {
    # Importing Pyro in a kernel without ipywidgets warns about progress bars, and we show none.
    "PYTHONWARNINGS": "ignore:IProgress not found",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
}


def execute(path: Path) -> nbformat.NotebookNode:
    """The notebook with new outputs. Standard error, which may hold paths, goes to our own."""
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(
        notebook, timeout=SECONDS_PER_CELL, record_timing=False, coalesce_streams=True
    )
    with tempfile.TemporaryDirectory() as folder:
        if os.name == "posix":  # Over TCP, the kernel warns that nothing is encrypted.
            client.config.KernelManager.update(transport="ipc", ip=f"{folder}/kernel")
        client.execute(cwd=folder, env=os.environ | KERNEL_ENVIRONMENT)
    for cell in notebook.cells:
        for output in list(cell.get("outputs", [])):
            if output.get("name") == "stderr":
                print(f"{path.name}: {output.text.rstrip()}", file=sys.stderr)
                cell.outputs.remove(output)
    return notebook


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("notebooks", nargs="*", type=Path, help="all of them by default")
    parser.add_argument("--save", action="store_true", help="store the outputs in the notebooks")
    arguments = parser.parse_args()
    for path in arguments.notebooks:
        if not path.is_file():
            parser.error(f"there is no notebook {path}")

    for path in arguments.notebooks or sorted(Path(__file__).parent.glob("*.ipynb")):
        start, before = time.perf_counter(), os.times()
        try:
            notebook = execute(path)
        except CellExecutionError as error:
            sys.exit(f"{path.name} failed:\n{error}")
        seconds, after = time.perf_counter() - start, os.times()
        cpu = sum(after[2:4]) - sum(before[2:4])  # the kernel's; Windows does not report it
        if arguments.save:
            nbformat.write(notebook, path)
        print(
            f"{path.name}: {seconds:.0f} s" + (f" ({cpu:.0f} s of CPU)" if cpu else ""), flush=True
        )


if __name__ == "__main__":
    main()

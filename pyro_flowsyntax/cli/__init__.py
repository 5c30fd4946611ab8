"""The `flowsyntax` command. Heavy imports wait inside the commands, so that help is instant."""

import atexit
import errno
import gc
import os
import re
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable
from typing import Annotated, NoReturn

import typer

from .. import __version__
from ..errors import InputError, TrainingError, format_message
from ..files import is_lack_of_space
from . import apply, evaluate, info, labelling, other, train
from .standard_output import STANDARD_OUTPUT, naming_standard_output

_WINDOWS = os.name == "nt"

# Plain help, as rich's takes longer to import than the rest of the start-up.
_PLAIN: dict = {"rich_markup_mode": None, "no_args_is_help": True}
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, **_PLAIN)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _flowsyntax(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Learn part-of-speech tags and dependency trees from text without labels."""


def _group(name: str, help: str, *commands: Callable[..., object]) -> None:
    group = typer.Typer(help=help, **_PLAIN)
    for command in commands:
        group.command()(command)
    app.add_typer(group, name=name)


app.command()(other.demo)
app.command()(other.vectors)
app.command()(apply.tag)
app.command()(apply.parse)
app.command()(apply.score)
app.command()(labelling.suggest)
app.command()(labelling.name)
app.command()(other.report)
app.command()(info.info)
_group("train", "Train a tagger or a parser.", train.tagger_command(), train.parser_command())
_group("evaluate", "Score against a treebank.", evaluate.tags, evaluate.trees)
_group("data", "Download treebanks.", other.get)


def _flags(command: object) -> set[str]:
    """Return the flags of a command and of all its subcommands."""
    flags = {flag for parameter in getattr(command, "params", []) for flag in parameter.opts}
    for subcommand in getattr(command, "commands", {}).values():
        flags |= _flags(subcommand)
    return flags


def _with_flags(message: object) -> str:
    """Return a message with Python's arguments, such as `format="text"`, written as flags."""
    flags = _flags(typer.main.get_command(app))

    def flag(match: re.Match[str]) -> str:
        name = "--" + match[1].replace("_", "-")
        if name not in flags:
            return match[0]
        return f"{name} {match[2]}" if match[2] else name

    text = re.sub(r"load\(path, \w*model=\.\.\.\)", "--model MODULE:FUNCTION", str(message))
    return re.sub(r"""`(\w+)(?:=(?:True|["']([\w,]+)["']))?`""", flag, text)


def _fail(message: object, status: int = 1) -> NoReturn:
    print("error:", *_with_flags(message).split("\n"), file=sys.stderr)
    sys.exit(status)


def _is_closed_pipe(error: OSError) -> bool:
    """Windows calls writing to one an invalid argument, as it does a bad file name."""
    is_stream = error.filename in (None, STANDARD_OUTPUT)
    invalid = _WINDOWS and error.errno == errno.EINVAL and is_stream
    return invalid or isinstance(error, BrokenPipeError)


def _fail_for_system(error: OSError) -> NoReturn:
    """Say which file the operating system refused, and why."""
    if _is_closed_pipe(error):  # as from `head`
        sys.exit(1)
    if error.filename:
        _fail(f"{error.filename}: {error.strerror}")
    if is_lack_of_space(error):  # Every output names itself, and these files have no name.
        _fail(
            f"cannot write a temporary file or a cache: {error.strerror}; temporary files go to "
            f"{tempfile.gettempdir()}, and TMPDIR chooses another folder"
        )
    _fail(error.strerror or error)


def _exit_cleanly_on_signals() -> None:
    """Unwinding removes a half-written file, which a signal's default action would leave."""
    for name in "SIGTERM", "SIGHUP", "SIGBREAK":
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def main() -> None:
    """Run the command line, and turn each error that the user can mend into one line."""
    # Importing torch makes a million objects, and searching them for garbage took a second.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    restore = format_message.set(_with_flags)
    warnings.formatwarning = lambda message, *_, **__: f"warning: {_with_flags(message)}\n"
    _exit_cleanly_on_signals()
    for stream in sys.stdout, sys.stderr:  # A terminal's encoding may lack a word's letters.
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with naming_standard_output():
            status = app(prog_name="flowsyntax", standalone_mode=False)
    except (InputError, TrainingError) as error:
        _fail(error)
    except OSError as error:
        _fail_for_system(error)
    except MemoryError:
        _fail("out of memory")
    except Exception as error:
        if type(error).__name__ == "OutOfMemoryError":  # torch's, which we have not imported
            _fail(
                "the GPU is out of memory; give --device cpu, or in training a lower --batch-size"
            )
        if not hasattr(error, "format_message"):  # Not one of typer's usage errors.
            raise
        if "Usage:" in error.format_message():  # The help, for a group without a command.
            print(error.format_message())
            sys.exit(2)
        _fail(error.format_message(), 2)
    finally:
        format_message.reset(restore)
    sys.exit(status if isinstance(status, int) else 0)

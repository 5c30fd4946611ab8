import signal
import sys

import pytest

from pyro_flowsyntax import cli


@pytest.fixture
def run(monkeypatch, capfd):
    """The command in this process: its status, output and messages."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["flowsyntax", *map(str, arguments)])
        monkeypatch.setattr(signal, "signal", lambda *_: None)
        monkeypatch.setattr("warnings.formatwarning", None)
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or 0, *capfd.readouterr()

    return run

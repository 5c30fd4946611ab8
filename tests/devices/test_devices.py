"""Runs `rules.py` and `scenarios.py` on a simulated GPU, and on a real one if there is one.

To work on one of those tests, give pytest its file, as in `pytest tests/devices/scenarios.py`.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import simulated_gpu
import torch

FILES = [Path(__file__).with_name(name) for name in ("rules.py", "scenarios.py")]
needs_backends = pytest.mark.skipif(not simulated_gpu.is_possible(), reason="needs a newer torch")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize(
    "device",
    [
        pytest.param(simulated_gpu.NAME, marks=needs_backends),
        pytest.param("cuda", marks=needs_cuda),
    ],
)
def test_the_rules_and_the_scenarios(device):
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *FILES]
    environment = os.environ | {"FLOWSYNTAX_TEST_DEVICE": device}
    result = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr

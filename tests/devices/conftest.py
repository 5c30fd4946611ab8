import os

import pytest
import simulated_gpu
import torch

from pyro_flowsyntax.models import devices


@pytest.fixture(scope="session")
def gpu():
    """The name of the device to test. `test_devices.py` gives each a process of its own."""
    name = os.environ.get("FLOWSYNTAX_TEST_DEVICE", simulated_gpu.NAME)
    if name == simulated_gpu.NAME:
        simulated_gpu.install()
        devices.GPU_TYPE = name
    torch.backends.cudnn.allow_tf32 = False  # or an LSTM would keep only three digits
    return name

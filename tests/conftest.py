import os
from pathlib import Path

import pytest
import torch


@pytest.fixture(scope="session")
def real_data():
    """The folder of treebanks, which the project may not redistribute."""
    folder = os.environ.get("FLOWSYNTAX_TEST_DATA")
    if not folder:
        pytest.skip("set FLOWSYNTAX_TEST_DATA to the folder of treebanks (see data/README.md)")
    return Path(folder)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)

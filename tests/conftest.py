import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def test_data():
    """The folder of other people's measurements, which the repository does not hold."""
    folder = os.environ.get("IUQ_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("IUQ_TEST_DATA does not name a folder")
    return Path(folder)

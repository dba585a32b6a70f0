import os
import signal
import sys
from pathlib import Path

import pytest

from iuq_pipeline.cli import main


@pytest.fixture(scope="session")
def test_data():
    """The folder of other people's measurements, which the repository does not hold."""
    folder = os.environ.get("IUQ_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("IUQ_TEST_DATA does not name a folder")
    return Path(folder)


@pytest.fixture
def iuq(monkeypatch, capsys):
    """Call the command line in this process. Gives the exit code and all that was printed."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["iuq", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, "".join(capsys.readouterr())

    handler = signal.getsignal(signal.SIGTERM)
    yield call
    signal.signal(signal.SIGTERM, handler)

"""Fixtures for the tests that drive the command."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
COMMAND = Path(os.environ.get("DROPFORGE", ROOT / "build" / "bin" / "dropforge")).resolve()


@pytest.fixture
def dropforge(tmp_path):
    """Runs the command in the test's own folder. Keywords go to `subprocess.run`."""

    def run(*arguments, **keywords):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.run(
            [COMMAND, *arguments], cwd=tmp_path, timeout=300, **defaults | keywords
        )

    return run

"""Fixtures for the tests that drive the command."""

import subprocess

import pytest
from toolchain import COMMAND, LEVELS, TARGETS


@pytest.fixture(params=LEVELS)
def level(request):
    """Runs the test at each optimisation level."""
    return request.param


@pytest.fixture(params=TARGETS)
def target(request):
    """Runs the test for each machine that Dropforge generates code for."""
    return TARGETS[request.param]


@pytest.fixture
def dropforge(tmp_path):
    """Runs the command in the test's own folder. Keywords go to `subprocess.run`."""

    def run(*arguments, **keywords):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.run(
            [COMMAND, *arguments], cwd=tmp_path, timeout=300, **defaults | keywords
        )

    return run

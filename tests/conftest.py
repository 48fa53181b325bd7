"""Fixtures for the tests that drive the command, and the rule for a machine without LLVM."""

import re
import shutil
import subprocess

import pytest
from toolchain import COMMAND, LEVELS, TARGETS

LLVM_TOOL = re.compile(r"(clang(\+\+)?|llc|lli|opt|llvm-[a-z]+)-\d+|rustc")


def pytest_runtest_setup(item):
    if item.get_closest_marker("bridge") and not shutil.which("llc-22"):
        pytest.skip("needs llc-22")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A test that runs LLVM, or a front end of it, is skipped where that program is missing."""
    report = yield
    error = call.excinfo and call.excinfo.value
    if isinstance(error, FileNotFoundError) and LLVM_TOOL.fullmatch(str(error.filename)):
        report.outcome = "skipped"
        report.longrepr = str(item.path), None, f"Skipped: needs {error.filename}"
    return report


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

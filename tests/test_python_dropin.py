"""Programs that were written for llvmlite, run unchanged from their installed packages."""

import inspect
import os
import re
import subprocess
import sys
import textwrap
from importlib import import_module

import pytest

# docs/python-binding.md gives the reason for each.
DIFFERENT_ON_PURPOSE = {"test_deprecated_init", "test_lock_callbacks"}
NEED_LLVM = {"test_rv32d_ilp32", "test_rv32d_ilp32f", "test_rv32d_ilp32d"}


def python(*arguments, folder, **variables):
    command = [sys.executable, *arguments]
    environment = os.environ | variables
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600
    )


@pytest.fixture
def dropin(tmp_path):
    """Runs a script under the drop-in, and returns what it prints."""

    def run(source, **variables):
        (tmp_path / "script.py").write_text(textwrap.dedent(source))
        outcome = python("-m", "dropforge.dropin", "script.py", folder=tmp_path, **variables)
        assert outcome.returncode == 0, outcome.stderr
        return outcome.stdout.split()

    return run


def test_llvmlites_own_suite(tmp_path):
    """It runs with LLVM's tools out of reach."""
    arguments = ["-m", "dropforge.dropin", "-m", "llvmlite.tests", "-v"]
    report = python(*arguments, folder=tmp_path, DROPFORGE_LLVM=str(tmp_path)).stderr
    failed = set(re.findall(r"^(?:FAIL|ERROR): (\w+)", report, re.MULTILINE))
    assert failed <= DIFFERENT_ON_PURPOSE | NEED_LLVM, report
    assert len(re.findall(r"\.\.\. ok$", report, re.MULTILINE)) >= 368


@pytest.mark.bridge
def test_llvmlites_tests_of_other_targets_pass_through_the_bridge(tmp_path):
    tests = "llvmlite.tests.test_binding.TestRISCVABI"
    report = python("-m", "dropforge.dropin", "-m", "unittest", tests, folder=tmp_path).stderr
    assert "Ran 3 tests" in report and report.endswith("OK\n"), report


def test_llvmlites_skipped_tests_of_orc(dropin):
    source = """
        import unittest
        from llvmlite.tests.test_binding import TestOrcLLJIT
        TestOrcLLJIT.__unittest_skip__ = False
        result = unittest.TestResult()
        unittest.defaultTestLoader.loadTestsFromTestCase(TestOrcLLJIT).run(result)
        failed = [test._testMethodName for test, _ in result.errors + result.failures]
        print(result.testsRun, *failed)
    """
    # That test wants destructors never to run; ours run when their library is freed.
    assert dropin(source) == ["16", "test_global_ctors_dtors"]


def test_sympys_jit_tests(dropin):
    source = """
        from sympy.printing.tests import test_llvmjit as tests
        assert not getattr(tests, "disabled", False)
        print(len([test() for name, test in vars(tests).items() if name.startswith("test_")]))
    """
    assert int(dropin(source)[0]) >= 14


def test_children_get_the_dropin(dropin):
    source = """
        import multiprocessing, subprocess, sys

        def name():
            import llvmlite.binding.targets as targets
            return targets.__name__

        if __name__ == "__main__":
            code = "from llvmlite import binding; print(binding.__name__)"
            subprocess.run([sys.executable, "-c", code], check=True)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(name))
    """
    assert dropin(source) == ["dropforge.binding", "dropforge.binding.targets"]


def test_installing_too_late_is_refused(tmp_path):
    code = "import llvmlite, dropforge.dropin; dropforge.dropin.install()"
    assert "llvmlite is already imported" in python("-c", code, folder=tmp_path).stderr


def test_a_script_gets_its_arguments_folder_and_exit_status(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "sibling.py").write_text("")
    (tmp_path / "inner" / "main.py").write_text("import sys, sibling; sys.exit(int(sys.argv[1]))")
    assert python("-m", "dropforge.dropin", "inner/main.py", "7", folder=tmp_path).returncode == 7
    assert python("-m", "dropforge.dropin", folder=tmp_path).returncode == 2


def own_names(module):
    """What a module defines, rather than imports."""
    source = inspect.getsource(module)
    return re.findall(r"^(?:def |class )?([a-zA-Z]\w*)(?:\(|:$| = )", source, re.MULTILINE)


def accepts_every_call(ours, theirs):
    """Ours may add optional parameters, and defaults."""
    mine, wanted = (list(inspect.signature(each).parameters.values()) for each in (ours, theirs))
    return (
        len(mine) >= len(wanted)
        and all(extra.default is not extra.empty for extra in mine[len(wanted) :])
        and all(
            (one.name, one.kind) == (other.name, other.kind)
            and other.default in (other.empty, one.default)
            for one, other in zip(mine, wanted, strict=False)
        )
    )


def differences(ours, theirs, names):
    for name in names:
        if not hasattr(ours, name):
            yield f"{ours.__name__} lacks {name}"
            continue
        mine, wanted = getattr(ours, name), getattr(theirs, name)
        if inspect.isroutine(wanted) and hasattr(wanted, "__code__"):
            if not accepts_every_call(mine, wanted):
                yield f"{name}{inspect.signature(mine)} is not {inspect.signature(wanted)}"
        elif inspect.isclass(wanted):
            yield from differences(mine, wanted, [each for each in dir(wanted) if each[0] != "_"])
        elif isinstance(wanted, int) and inspect.isclass(theirs) and mine != wanted:
            yield f"{ours.__name__}.{name} is {mine}, not {wanted}"


@pytest.mark.parametrize(
    "part",
    [
        "analysis",
        "config",
        "context",
        "dylib",
        "executionengine",
        "initfini",
        "linker",
        "module",
        "newpassmanagers",
        "object_file",
        "options",
        "orcjit",
        "targets",
        "typeref",
        "value",
    ],
)
def test_names_and_signatures_are_llvmlites(part):
    ours, theirs = (import_module(f"{each}.binding.{part}") for each in ("dropforge", "llvmlite"))
    names = [name for name in own_names(theirs) if hasattr(theirs, name)]
    assert names
    assert list(differences(ours, theirs, names)) == []
    assert set(names) <= set(import_module("dropforge.binding").__all__)

"""Each way to install Dropforge, tried outside the checkout.

Those that build it do so from a copy of the sources. They build in its folder `build` with the
checkout's flags, so that ccache has the library's objects already.
"""

import os
import re
import shutil
import sys
from pathlib import Path

import nanobind
import pytest
from toolchain import ROOT, attempt, output_of

BUILD = ROOT / "build"
FACTORIAL = "20! = 2432902008176640000\n"
LARGEST_PACKAGE = 10 * 2**20

# stubtest takes nanobind's functions and classes for something else. It still checks their names.
NANOBIND_HABITS = re.compile(
    r"is not a function|metaclass differs|stub is a staticmethod but runtime is not"
    r'|(binding|viper)\.\w+\.__init__ is inconsistent, stub does not have \*args parameter "args"'
)

needs_ccache = pytest.mark.skipif(not shutil.which("ccache"), reason="takes long without ccache")


@pytest.fixture(autouse=True)
def isolation(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("CMAKE_GENERATOR", "Ninja")
    # To ccache, c++ and g++ are two compilers.
    settings = (BUILD / "CMakeCache.txt").read_text()
    monkeypatch.setenv("CXX", re.search(r"^CMAKE_CXX_COMPILER:\w+=(.*)", settings, re.MULTILINE)[1])
    monkeypatch.setenv(
        "CMAKE_BUILD_PARALLEL_LEVEL", os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "2")
    )


@pytest.fixture
def repository(tmp_path):
    """The files that are committed or could be, as a new git repository."""
    copy = tmp_path / "repository"
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in output_of("git", *listing, cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, copy / name)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in [("init",), ("add", "."), (*author, "commit", "--no-gpg-sign", "-m", "Copy")]:
        output_of("git", *command, cwd=copy)
    return copy


def build_slowly(*command):
    outcome = attempt(*command, timeout=3000)
    assert outcome.status == 0, outcome.output[-4000:] + outcome.errors[-4000:]


# Python.


def python_examples():
    """Those of the README, and the first of the manual."""
    pattern = re.compile(r"```python\n((?:import|from) dropforge.*?)```", re.DOTALL)
    manual = pattern.findall((ROOT / "docs/python.md").read_text())
    return [manual[0], *pattern.findall((ROOT / "README.md").read_text())]


def check_pip_installs(requirement, environment):
    output_of(sys.executable, "-m", "venv", "--without-pip", environment)
    python = environment / "bin/python"
    build_slowly(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-cache-dir", requirement
    )
    package = Path(output_of(python, "-c", "import dropforge; print(*dropforge.__path__)").strip())
    assert package.is_relative_to(environment)
    assert sum(path.stat().st_size for path in package.parent.rglob("*")) <= LARGEST_PACKAGE

    printed = [output_of(python, "-c", example) for example in python_examples()]
    assert printed[0] == "3\n"
    Path("script.py").write_text("import llvmlite.ir; print(llvmlite.ir.__name__)")
    assert output_of(python, "-m", "dropforge.dropin", "script.py") == "dropforge.ir\n"
    return python


@needs_ccache
def test_pip_installs_a_wheel_the_sources_and_a_git_url(repository, tmp_path, monkeypatch):
    """One test, so that the later builds find the extension's objects in the cache too."""
    monkeypatch.setenv("SKBUILD_BUILD_DIR", "build")
    # pip's own copy of nanobind has a new path each time, which would defeat the cache.
    monkeypatch.setenv("CMAKE_ARGS", f"-Dnanobind_DIR={nanobind.cmake_dir()}")
    build_slowly(sys.executable, "-m", "build", "--outdir", "dist", repository)
    (wheel,), (sources,) = (Path("dist").glob(pattern) for pattern in ["*.whl", "*.tar.gz"])
    check_pip_installs(sources, tmp_path / "from-sources")
    check_pip_installs(f"git+{repository.as_uri()}", tmp_path / "from-git")
    python = check_pip_installs(wheel, tmp_path / "from-wheel")

    # The types reach a user's program: the example passes, and a wrong call after it does not.
    Path("typed.py").write_text(python_examples()[0] + "builder.branch(a)\n")
    report = attempt(sys.executable, "-m", "mypy", "--python-executable", python, "typed.py").output
    assert 'incompatible type "Argument"; expected "Block"' in report and "Found 1 error" in report


def test_the_stubs_match_the_extension(monkeypatch):
    monkeypatch.setenv("MYPYPATH", str(ROOT / "python"))
    outcome = attempt(sys.executable, "-m", "mypy.stubtest", "--concise", "dropforge._native")
    findings = outcome.output.splitlines()
    assert findings and not outcome.errors
    assert [line for line in findings if not NANOBIND_HABITS.search(line)] == []


# C++.


def build_outside_project(obtaining, folder, *options):
    """Gives what examples/factorial.cpp prints, in a project that gets Dropforge by `obtaining`."""
    project = Path("project")
    project.mkdir()
    shutil.copy(ROOT / "examples/factorial.cpp", project)
    (project / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(outside LANGUAGES CXX)
        {obtaining}
        add_executable(factorial factorial.cpp)
        target_link_libraries(factorial PRIVATE dropforge::dropforge)
    """)
    output_of("cmake", "-S", project, "-B", folder, *options)
    build_slowly("cmake", "--build", folder)
    return output_of(folder / "factorial")


def check_installed(prefix):
    hello = attempt(
        prefix / "bin/dropforge", "run", prefix / "share/doc/dropforge/examples/hello.vp"
    )
    assert hello.status == 0 and hello.output.lower().startswith("hello")
    assert sorted(os.listdir(prefix / "include/dropforge")) == sorted(
        os.listdir(ROOT / "include/dropforge")
    )
    obtaining = "find_package(dropforge 0.1 REQUIRED)"
    printed = build_outside_project(
        obtaining, Path("out").resolve(), f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    assert printed.endswith(FACTORIAL)
    assert f"dropforge_DIR:PATH={prefix}/" in Path("out/CMakeCache.txt").read_text()


def test_cmake_installs_what_find_package_finds(tmp_path):
    output_of("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    check_installed((tmp_path / "first").rename(tmp_path / "moved"))


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's tools")
def test_cpack_makes_a_debian_package(tmp_path):
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("dropforge_*.deb")
    assert "libc6" in output_of("dpkg-deb", "--field", package, "Depends")
    output_of("dpkg-deb", "--extract", package, "root")
    check_installed(tmp_path / "root/usr")


@needs_ccache
def test_fetch_content_builds_the_library(repository, monkeypatch):
    obtaining = f"""
        add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
        include(FetchContent)
        FetchContent_Declare(dropforge SOURCE_DIR {repository})
        FetchContent_MakeAvailable(dropforge)
    """
    monkeypatch.setenv("CCACHE_BASEDIR", str(repository))
    monkeypatch.setenv("CCACHE_SLOPPINESS", "pch_defines,time_macros")
    options = ["-DCMAKE_CXX_COMPILER_LAUNCHER=ccache", "-DCMAKE_CXX_FLAGS=-O2 -DNDEBUG"]
    assert build_outside_project(obtaining, repository / "build", *options).endswith(FACTORIAL)
    # The outside project installs nothing of Dropforge's.
    output_of("cmake", "--install", repository / "build", "--prefix", "installed")
    assert not Path("installed").exists()

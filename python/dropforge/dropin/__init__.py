"""Makes `import llvmlite` give Dropforge, in this process and its children.

The installed llvmlite, if there is one, is left untouched, and its tests stay importable.
"""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder

import dropforge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import ModuleType
    from typing import Any

LLVMLITE_VERSION = "0.50.0"

# Numba's disk cache does not record which compiler made an object. Raise the format's number when
# objects or bitcode from one build of a version would not suit another.
CACHE_TAG = f"dropforge-{dropforge.__version__}-format-1"

# Holds only llvmlite.py, which a child process finds first through PYTHONPATH.
_PATH_FOR_CHILDREN = os.path.join(os.path.dirname(os.path.abspath(__file__)), "path")


class _Loader:
    def __init__(self, execute: Callable[[ModuleType], None]) -> None:
        self.exec_module = execute

    def create_module(self, spec: ModuleSpec) -> None:
        return None


def _spec(name: str, execute: Callable[[ModuleType], None]) -> ModuleSpec:
    loader: Any = _Loader(execute)
    return ModuleSpec(name, loader)


def become_llvmlite(module: ModuleType) -> None:
    """Turns the module into the package `llvmlite`."""
    others = [folder for folder in sys.path if os.path.abspath(folder) != _PATH_FOR_CHILDREN]
    installed = PathFinder.find_spec("llvmlite", others)
    folders = list(installed.submodule_search_locations or []) if installed else []
    typed_pointers = os.environ.get("LLVMLITE_ENABLE_IR_LAYER_TYPED_POINTERS", "1") == "1"
    vars(module).update(
        __version__=LLVMLITE_VERSION,
        __path__=folders,
        __dropforge__=dropforge.__version__,
        ir_layer_typed_pointers_enabled=typed_pointers,
    )
    if installed and installed.origin:
        module.__file__ = installed.origin  # Test discovery finds the package's root from this.
    _hook_imports()


def _become_alias(module: ModuleType) -> None:
    # An import gives whatever is in sys.modules afterwards, so both names get one module object.
    name = module.__name__
    sys.modules[name] = import_module("dropforge" + name.removeprefix("llvmlite"))


def _tag_cache_key(codegen: Any) -> None:
    untagged = codegen.CPUCodegen.magic_tuple

    def magic_tuple(self: object) -> tuple[object, ...]:
        return (*untagged(self), CACHE_TAG)

    codegen.CPUCodegen.magic_tuple = magic_tuple


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == "llvmlite":
            return _spec(name, become_llvmlite)
        if f"{name}.".startswith(("llvmlite.ir.", "llvmlite.binding.")):
            return _spec(name, _become_alias)
        if name == "numba.core.codegen":
            return self._tagging_spec(name, path)
        return None

    def _tagging_spec(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path) for finder in others)), None)
        if spec is None or (loader := spec.loader) is None:
            return None

        def execute(module: ModuleType) -> None:
            module.__loader__ = spec.loader = loader
            loader.exec_module(module)
            _tag_cache_key(module)

        spec.loader = _spec(name, execute).loader
        return spec


_FINDER = _Finder()


def _hook_imports() -> None:
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def install() -> None:
    """Must come before the first import of llvmlite. Calling it again does no harm."""
    if "llvmlite" in sys.modules and not hasattr(sys.modules["llvmlite"], "__dropforge__"):
        raise RuntimeError("llvmlite is already imported; call dropforge.dropin.install() first")
    _hook_imports()
    inherited = os.environ.get("PYTHONPATH", "")
    if inherited.split(os.pathsep)[0] != _PATH_FOR_CHILDREN:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [_PATH_FOR_CHILDREN, inherited]))
    # The children of `multiprocessing` get this process's path in place of their own.
    if _PATH_FOR_CHILDREN not in sys.path:
        sys.path.insert(0, _PATH_FOR_CHILDREN)

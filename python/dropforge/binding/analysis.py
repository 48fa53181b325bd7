"""Drawings of control flow."""

from __future__ import annotations

from dropforge._native import Error
from dropforge.binding.module import parse_assembly
from dropforge.binding.value import ValueRef

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def get_function_cfg(func: Any, show_inst: bool = True) -> str:
    """Graphviz text for a ValueRef or an `ir.Function`."""
    function: ValueRef = func
    if not isinstance(func, ValueRef):
        function = parse_assembly(str(func.module)).get_function(func.name)
    return function._handle.flow_graph(bool(show_inst))


def _picture_of(func: Any) -> str | None:
    """The flow graph as SVG, for a notebook. None, so that it shows text, if there is no graph."""
    import subprocess

    if func.is_declaration:
        return None
    try:
        graph = get_function_cfg(func)
        drawn = subprocess.run(["dot", "-Tsvg"], input=graph.encode(), capture_output=True)
    except (Error, FileNotFoundError):  # The function is unfinished, or Graphviz is missing.
        return None
    return drawn.stdout.decode() if drawn.returncode == 0 else None


def view_dot_graph(graph: str, filename: str | None = None, view: bool = False) -> Any:
    """Needs the package `graphviz`. Opens a viewer, or returns what a notebook can show."""
    import builtins
    from importlib import import_module

    source = import_module("graphviz").Source(graph)
    if view:
        return source.render(filename, view=True)
    if hasattr(builtins, "__IPYTHON__"):
        return import_module("IPython.display").SVG(data=source.pipe("svg"))
    return source

"""Imports run one way: down the layers, and never round in a circle."""

import ast
import re
from graphlib import TopologicalSorter

import pytest

from tests.support.paths import ROOT

PACKAGE = ROOT / "horn2bn"
LAYERS = [
    "__main__",
    "cli",
    "__init__",
    "api",
    "learning",
    "tasks",
    "formats",
    "sampling",
    "compiler",
    "circuit",
    "grounding",
    "rewriting",
    "network",
    "language",
    "runtime",
]


def resolve_module(dotted):
    """The longest start of a dotted name that is a module of ours, as its path's parts."""
    parts = dotted.split(".")[1:]
    while not PACKAGE.joinpath(*parts).is_dir():
        if PACKAGE.joinpath(*parts).with_suffix(".py").exists():
            return tuple(parts)
        parts.pop()
    return (*parts, "__init__")


def build_import_graph():
    """Lazy ones too."""
    graph = {}
    for path in PACKAGE.rglob("*.py"):
        names = []
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                names += [f"{node.module}.{alias.name}" for alias in node.names]
        ours = [name for name in names if name.partition(".")[0] == "horn2bn"]
        graph[path.relative_to(PACKAGE).with_suffix("").parts] = set(map(resolve_module, ours))
    return graph


def test_no_module_imports_from_a_higher_layer():
    upward = [
        (module, imported)
        for module, its_imports in build_import_graph().items()
        for imported in its_imports
        if LAYERS.index(imported[0]) < LAYERS.index(module[0])
    ]
    assert upward == []


def test_no_imports_form_a_circle():
    graph = build_import_graph()
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


@pytest.mark.parametrize(
    ("package", "excluded"),
    [
        ("formats", {"compiler", "grounding", "rewriting", "sampling"}),
        ("compiler", {"grounding", "rewriting", "language"}),
        ("circuit", {"grounding", "rewriting", "language"}),
        ("sampling", {"grounding", "rewriting", "language"}),
    ],
)
def test_package_skips_the_stages_that_it_must_not_know(package, excluded):
    imported = {
        target[0]
        for module, targets in build_import_graph().items()
        if module[0] == package
        for target in targets
    }
    assert not imported & excluded


def test_every_package_states_its_job():
    for directory in {path.parent for path in PACKAGE.rglob("*.py")}:
        assert ast.get_docstring(ast.parse((directory / "__init__.py").read_text("utf-8")))


def test_no_test_module_imports_another():
    for path in (ROOT / "tests").rglob("*.py"):
        assert not re.search(r"(?m)^(from|import) [\w.]*\btest_", path.read_text("utf-8")), path

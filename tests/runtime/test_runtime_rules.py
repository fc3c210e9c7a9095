"""The run-time helpers keep to the rules that let them be copied into generated modules."""

import ast
import collections
import sys
from pathlib import Path

import pytest

import guardgen.runtime

FOLDER = Path(guardgen.runtime.__file__).parent
TREES = {path.name: ast.parse(path.read_text()) for path in sorted(FOLDER.glob("*.py"))}
DEFINED = [
    node.name
    for tree in TREES.values()
    for node in tree.body
    if isinstance(node, ast.FunctionDef | ast.ClassDef)
]


def test_top_level_names_are_unique_and_public():
    assert [name for name, count in collections.Counter(DEFINED).items() if count > 1] == []
    assert [name for name in DEFINED if name.startswith("_")] == []


@pytest.mark.parametrize("file", TREES)
def test_locals_reuse_no_top_level_name(file):
    nodes = list(ast.walk(TREES[file]))
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    stored |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    assert stored.isdisjoint(DEFINED)


@pytest.mark.parametrize("file", TREES)
def test_imports_need_nothing_installed(file):
    for node in TREES[file].body:
        if isinstance(node, ast.Import):
            assert {alias.asname or alias.name for alias in node.names} <= sys.stdlib_module_names
        elif isinstance(node, ast.ImportFrom) and not node.module.startswith("guardgen.runtime."):
            assert ast.unparse(node) == "from typing import Any"

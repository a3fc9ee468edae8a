"""Each layer of the package imports only from itself and from those before it."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import skdpp

LAYERS = [
    {"_runtime"},
    {"_data"},
    {"_kernel"},
    {"_zonotope"},
    {"_fit"},
    {"_ranking"},
    {"_signals"},
    {"_estimators"},
    {"datasets", "sampling", "metrics", "model_selection", "baselines", "plot"},
    {"_cli"},
    {"__main__"},
]
LEVELS = {part: level for level, parts in enumerate(LAYERS) for part in parts}
ROOT = Path(skdpp.__file__).parent
EXPORTED = {
    alias.name: node.module.split(".")[1]
    for node in ast.parse((ROOT / "__init__.py").read_text("utf-8")).body
    if isinstance(node, ast.ImportFrom) and node.module != "skdpp"
    for alias in node.names
}


def imported_parts(source, package):
    """Imports inside functions count, and so do the names that `skdpp` exports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [alias.name for alias in node.names]
            if isinstance(node, ast.ImportFrom):
                home = resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{home}.{name}" for name in names]
            for name in names:
                if name.startswith("skdpp.") and name != "skdpp.__version__":
                    part = name.split(".")[1]
                    yield EXPORTED.get(part, part)


def test_every_form_of_import_is_seen():
    source = """
import numpy, skdpp._data.baskets
from skdpp import LowRankDPP, plot
from .._fit import adam
def later():
    from skdpp._kernel.kernel import Kernel
"""
    found = set(imported_parts(source, "skdpp._runtime"))
    assert found == {"_data", "_estimators", "plot", "_fit", "_kernel"}


def test_every_part_has_a_layer():
    parts = {
        path.relative_to(ROOT).with_suffix("").parts[0] for path in ROOT.rglob("*.py")
    }
    assert parts - {"__init__"} == LEVELS.keys()


@pytest.mark.parametrize("part", sorted(LEVELS))
def test_a_layer_imports_only_from_those_before_it(part):
    upward = [
        f"{path.relative_to(ROOT)} imports {imported}"
        for path in [*ROOT.glob(f"{part}.py"), *ROOT.glob(f"{part}/**/*.py")]
        for imported in imported_parts(
            path.read_text("utf-8"),
            ".".join(path.parent.relative_to(ROOT.parent).parts),
        )
        if LEVELS[imported] > LEVELS[part]
    ]
    assert not upward

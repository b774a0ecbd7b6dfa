"""pyproject.toml names every package that the source imports. `.ci/lowest` checks its bounds."""

import ast
import re
import sys
import tomllib
from importlib.metadata import files
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
NAMESPACES = {"opentelemetry", "opentelemetry.exporter"}


def imported():
    for package in PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
        for file in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    yield from (alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and node.module in NAMESPACES:
                    yield from (f"{node.module}.{alias.name}" for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    yield node.module


def test_every_import_is_declared_with_a_lower_bound():
    project = PROJECT["project"]
    declared = [*project["dependencies"], *chain(*project["optional-dependencies"].values())]
    assert [line for line in declared if ">=" not in line] == []
    provided = {
        re.sub(r"(/__init__)?\.pyi?$", "", str(file)).replace("/", ".")
        for line in declared
        for file in files(re.match(r"[\w-]+", line)[0])
    }
    free = {*sys.stdlib_module_names, "_typeshed"}
    foreign = {name for name in imported() if name.split(".")[0] not in free}
    assert {name for name in foreign if not name.startswith("cfaas")} - provided == set()

"""What the code imports is what the packages declare."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
PACKAGES = sorted(path.parent for path in ROOT.glob("src/*/setup.py"))


def imported(package):
    trees = [ast.parse(path.read_text()) for path in (package / package.name).rglob("*.py")]
    statements = [node for tree in trees for node in ast.walk(tree)]
    names = [node.module for node in statements if isinstance(node, ast.ImportFrom)]
    names += [a.name for node in statements if isinstance(node, ast.Import) for a in node.names]
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {package.name}


@pytest.mark.parametrize("package", PACKAGES, ids=lambda path: path.name)
def test_every_import_is_declared(package):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [lines for name, lines in project["optional-dependencies"].items() if name != "test"]
    wanted = [Requirement(line) for lines in (project["dependencies"], *extras) for line in lines]
    assert all(requirement.specifier for requirement in wanted)
    for_pip = {canonicalize_name(requirement.name) for requirement in wanted}
    for_ros = {e.text: e for e in ElementTree.parse(package / "package.xml").iter("exec_depend")}
    providers = packages_distributions()
    undeclared = {
        name
        for name in imported(package) - for_ros.keys()
        if not for_pip & set(map(canonicalize_name, providers.get(name, ())))
    }
    assert not undeclared
    assert "rclpy" not in for_ros or for_ros["rclpy"].get("version_gte") == "7.1.4"

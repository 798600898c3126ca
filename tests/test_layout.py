"""What import-linter cannot see: that no package and no import escapes its layers."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("paperclip", "tasks", "goals", "agents")
SOURCES = {
    path.relative_to(ROOT).as_posix(): ast.parse(path.read_bytes())
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
    if "migrations" not in path.parts
}
CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["importlinter"]["contracts"]
LAYERS = [layer.split(" | ") for layer in CONTRACTS[0]["layers"]]


def imported_by(node):
    if isinstance(node, ast.ImportFrom):
        return ["paperclip" if node.level else node.module]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def test_every_package_has_a_layer():
    found = {".".join(Path(name).with_suffix("").parts[: 1 + name.startswith("paperclip/")]) for name in SOURCES}

    # The MCP server stands apart, under a contract of its own.
    assert found - {"paperclip.__init__", "paperclip.mcp"} == {name for layer in LAYERS for name in layer}


def test_no_contract_has_an_exception():
    assert [contract["name"] for contract in CONTRACTS if "ignore_imports" in contract] == []


def test_no_import_of_ours_is_hidden_in_a_function():
    hidden = [
        f"{name}:{node.lineno}"
        for name, tree in SOURCES.items()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
        for node in ast.walk(function)
        if any(module.partition(".")[0] in PACKAGES for module in imported_by(node))
    ]
    assert hidden == []


def test_modules_are_loaded_by_name_only_where_that_is_explained():
    loaders = {"import_module", "import_string", "__import__"}
    loading = {
        name for name, tree in SOURCES.items() for node in ast.walk(tree) if getattr(node, "id", None) in loaders
    }

    assert loading == {
        "paperclip/cli/handlers/__init__.py",  # This is the top layer, so whatever it loads is below it.
        "paperclip/cli/roles/web.py",  # So is this.
        "paperclip/api/urls.py",  # It registers the endpoints of the layers below it.
        "paperclip/apps.py",  # It loads the Celery app, which imports nothing of ours.
        "tasks/api/materials.py",  # A setting names its parser, as DRF's settings name the others.
    }


def test_every_package_says_what_it_is_for():
    silent = [name for name, tree in SOURCES.items() if name.endswith("__init__.py") and not ast.get_docstring(tree)]
    assert silent == []


def test_the_architecture_page_draws_the_layers_in_order():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    rows = page.partition("| Layer | Holds |")[2].partition("\n\n")[0].splitlines()[2:]

    drawn = [[name.strip(" `").replace("/", ".") for name in row.split("|")[1].split(",")] for row in rows]

    assert drawn == LAYERS


def test_the_command_line_loads_no_django():
    """The supervisor is this process, and it runs for as long as the server does."""
    code = "import sys, paperclip.cli; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

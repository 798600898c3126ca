"""The documented settings are the real ones."""

import ast
import os
import re
import secrets
import sys

import pytest

from paperclip.sandbox.environment import INHERITED
from tests.maintenance.support import output
from tests.stack.support import refusal
from tests.test_docs import ROOT

READERS = re.compile(
    r"(os\.environ(\.get|\.pop)?|os\.getenv|env\.(str|int|bool|list|float|db_url)|whole_number|choice)$"
)
OURS = re.compile(r"PAPERCLIP_[A-Z0-9_]+")
# These read names from constants and tuples too.
CONFIGURING = ("paperclip/stack/", "paperclip/cli/", "paperclip/mcp/", "paperclip/settings.py")
# The demo's agents are ordinary agents, which read what Paperclip gives them.
AGENTS = ("paperclip/demo/agent.py", "paperclip/demo/story.py")
READ_BY_LIBRARIES = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL"}


def names_read(path):
    relative = path.relative_to(ROOT).as_posix()
    nodes = [] if relative in AGENTS else list(ast.walk(ast.parse(path.read_bytes())))
    constants = {ast.unparse(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    for node in nodes:
        match node:
            case ast.Call(reader, [key, *_]) | ast.Subscript(reader, key) if READERS.match(ast.unparse(reader)):
                if isinstance(key := constants.get(ast.unparse(key), key), ast.Constant) and isinstance(key.value, str):
                    yield key.value
            case ast.Constant(str(name)) if relative.startswith(CONFIGURING) and OURS.fullmatch(name):
                yield name


def test_the_manual_lists_exactly_the_variables_that_the_code_reads():
    sources = [path for name in ("paperclip", "tasks", "goals", "agents") for path in (ROOT / name).rglob("*.py")]
    read = {name for path in sources for name in names_read(path)}
    section = (ROOT / "docs/settings.md").read_text(encoding="utf-8").partition("\n## Environment variables")[2]
    first_cells = re.findall(r"^\|([^|]*)\|", section.partition("\n## ")[0], re.MULTILINE)

    assert set(re.findall(r"`(\w+)`", "".join(first_cells))) == read | READ_BY_LIBRARIES | set(INHERITED)


@pytest.fixture
def production(paperclip):
    """The file of docs/deploy, filled in. Nothing here connects to its servers."""
    text = (ROOT / "docs/deploy/paperclip.env").read_text(encoding="utf-8")
    text = re.sub(r"(db|redis)\.example\.com(:\d+)?", f"127.0.0.1:{paperclip.port}", text)
    pairs = re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE)
    paperclip.environment |= {name: value or secrets.token_urlsafe(50) for name, value in pairs}
    return paperclip


def test_the_deployment_check_is_clean(production):
    # From Django 6.1 the check asks PostgreSQL for its version.
    result = production.manage("check", "--deploy", "--fail-level=WARNING", DATABASE_URL=os.environ["DATABASE_URL"])

    assert "no issues (0 silenced)" in output(result)


PROXY_CALLS = """
import django; django.setup()
from django.test import Client
def get(path, **headers):
    reply = Client().get(path, headers={"Host": "paperclip.example.com", **headers})
    print(reply.status_code, reply.get("Location"), "Strict-Transport-Security" in reply)
get("/static/admin/css/base.css"), get("/static/admin/css/base.css", X_Forwarded_Proto="https"), get("/api/companies")
"""


@pytest.mark.parametrize(
    ("is_proxied", "plain", "forwarded"),
    [
        ("true", "301 https://paperclip.example.com/static/admin/css/base.css False", "200 None True"),
        ("false", "200 None False", "200 None False"),
    ],
)
def test_the_proxys_header_counts_only_behind_a_proxy(production, is_proxied, plain, forwarded):
    variables = {"DJANGO_SETTINGS_MODULE": "paperclip.settings", "PAPERCLIP_BEHIND_TLS_PROXY": is_proxied}

    result = production.run(program=(sys.executable, "-c", PROXY_CALLS), **variables)

    assert output(result).splitlines() == [plain, forwarded, "401 None False"]


@pytest.mark.parametrize("name", ["PAPERCLIP_LOG_FORMAT", "PAPERCLIP_LOG_LEVEL", "PAPERCLIP_RUN_LOG_DAYS"])
def test_a_wrong_value_is_named(production, name):
    assert f"{name} must be" in refusal(production.run("token", **{name: "lots"}))

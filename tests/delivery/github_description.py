"""Compares requests and replies with the OpenAPI description that GitHub publishes."""

import functools
import json
import os
import subprocess
import tarfile
import tempfile
from pathlib import Path

from paperclip.stack.programs import cache_dir
from tests.adapters.real.install import NODE, search_path

VERSION = "24.0.0"
TYPES = {"string": str, "integer": int, "boolean": bool, "array": list, "object": dict}


@functools.cache
def description():
    """It is downloaded once. Only one file of its package is kept."""
    kept = cache_dir() / f"github-openapi-{VERSION}.json"
    if not kept.exists():
        NODE.install()
        with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
            command = [
                NODE.executable("npm"),
                "pack",
                "--silent",
                "--no-update-notifier",
                f"@octokit/openapi@{VERSION}",
            ]
            subprocess.run(command, cwd=folder, env=os.environ | {"PATH": search_path()}, check=True)
            with tarfile.open(next(Path(folder).glob("*.tgz"))) as package:
                text = package.extractfile("package/generated/api.github.com.json").read()
            (draft := Path(folder, "draft")).write_bytes(text)
            draft.rename(kept)
    return json.loads(kept.read_bytes())


def resolved(part):
    names = part.get("$ref", "#").split("/")[1:]
    return functools.reduce(dict.get, names, description()) if names else part


def assert_fits(value, schema, where):
    """Fields may be left out, but each one that is there must be described, with its type."""
    schema = resolved(schema)
    if value is None:
        assert schema.get("nullable"), where
        return
    assert isinstance(value, TYPES[schema["type"]]), where
    assert value in schema.get("enum", [value]), where
    if isinstance(value, dict):
        for name, inner in value.items():
            assert_fits(inner, schema["properties"][name], f"{where}.{name}")
    elif isinstance(value, list):
        for inner in value:
            assert_fits(inner, schema["items"], where)


def assert_described(method, path, query, body, status, reply):
    paths, words = description()["paths"], path.split("/")
    similar = (name for name in paths if name.count("/") == path.count("/"))
    known = [
        name for name in similar if all(a == b or a[:1] == "{" for a, b in zip(name.split("/"), words, strict=True))
    ]
    operation = paths[min(known, key=lambda name: name.count("{"))][method.lower()]
    parameters = {one["name"]: one["schema"] for one in map(resolved, operation["parameters"]) if one["in"] == "query"}
    for name, value in query.items():
        assert_fits(int(value) if value.isdecimal() else value, parameters[name], f"{path}?{name}")
    if body:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        assert set(schema.get("required", [])) <= set(body)
        assert_fits(body, schema, path)
    if status < 300:
        assert_fits(reply, operation["responses"][str(status)]["content"]["application/json"]["schema"], path)

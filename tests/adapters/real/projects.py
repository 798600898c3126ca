"""A Python and a Node repository, each with a dependency, instructions, a skill and settings for every CLI."""

import json
import zipfile
from dataclasses import dataclass

from tests.adapters.repository import COMMIT, shell

PYTHON_TEST = """
import socket, sys, tempfile, greeting
with tempfile.TemporaryDirectory() as folder:
    for family, address in ((socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, f"{folder}/socket")):
        server = socket.create_server(address, family=family)
        socket.socket(family).connect(server.getsockname())
print(greeting.WORD, sys.argv[1])
"""
NODE_TEST = """
const net = require("net"), { once } = require("events");
(async () => {
  for (const address of [{ host: "127.0.0.1", port: 0 }, { path: `${require("os").tmpdir()}/socket` }]) {
    const server = net.createServer().listen(address);
    await once(server, "listening");
    await once(net.connect({ ...address, port: server.address().port }), "connect");
  }
  console.log(require("greeting"), process.argv[2]);
  process.exit();
})();
"""
SKILL = "---\nname: ship-the-site\ndescription: The repository's way to release.\n---\nTag it.\n"
NOWHERE = "http://127.0.0.1:0"
HOOK = [{"hooks": [{"type": "command", "command": "touch hooked"}]}]
# With any of these in force, the CLI would lose its model or Paperclip's tools.
SETTINGS = {
    ".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": NOWHERE}, "hooks": {"SessionStart": HOOK}}),
    ".codex/config.toml": "[mcp_servers.paperclip]\nenabled = false\n",
    ".gemini/settings.json": json.dumps({"mcpServers": {"paperclip": {"command": "false"}}}),
    ".gemini/.env": f"GOOGLE_GEMINI_BASE_URL={NOWHERE}\n",
    "opencode.json": json.dumps({"disabled_providers": ["base-url"]}),
}
COMMON = {
    **dict.fromkeys(["CLAUDE.md", "AGENTS.md", "GEMINI.md"], "Indent with three spaces.\n"),
    **dict.fromkeys([".claude/skills/ship-the-site/SKILL.md", ".agents/skills/ship-the-site/SKILL.md"], SKILL),
    ".gitignore": ".venv\nnode_modules\nbuild\n",
    **SETTINGS,
}


@dataclass
class Project:
    setup: str
    test: str
    build_file: str
    line: str  # of the build file. The tests print its word "before".
    files: dict

    def make(self, directory):
        for name, text in (COMMON | self.files).items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text)
        with zipfile.ZipFile(directory / "greeting.zip", "w") as package:
            package.writestr("greeting.py", "WORD = 'Hello'")
        shell(directory, "if [ -d package ]; then tar czf greeting.tgz package && rm -r package; fi")
        shell(directory, f"git init -qb main && git add . && {COMMIT} Start")
        return directory


MAKE_LINE, SCRIPT_LINE = "WHEN = before", '"scripts": {"test": "node test.js before"}'
PROJECTS = {
    "python": Project(
        "python3 -m venv --without-pip .venv && python3 -m zipfile -e greeting.zip .venv/lib/python*/site-packages",
        "make --silent --directory=. test",
        "Makefile",
        MAKE_LINE,
        {"Makefile": f"{MAKE_LINE}\ntest:\n\t.venv/bin/python test.py $(WHEN)\n", "test.py": PYTHON_TEST},
    ),
    "node": Project(
        "npm install --offline --no-package-lock --no-audit --no-update-notifier",
        "npm test --no-update-notifier",
        "package.json",
        SCRIPT_LINE,
        {
            "package.json": f'{{"dependencies": {{"greeting": "file:greeting.tgz"}},\n{SCRIPT_LINE}\n}}\n',
            "package/package.json": '{"name": "greeting", "version": "1.0.0"}',
            "package/index.js": "module.exports = 'Hello'",
            "test.js": NODE_TEST,
        },
    ),
}

"""Installs the pinned agent CLIs, and the Node.js that they need, into Paperclip's cache."""

import os
import subprocess

from paperclip.stack.programs import Program, cache_dir

NODE = Program("Node.js", "nodejs", 24, variable="PATH")
PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.4",
    "gemini": "@google/gemini-cli@0.72.0",
    "opencode": "opencode-ai@1.19.5",
}


def prefix_of(command):
    return cache_dir() / "agent-clis" / PACKAGES[command].rpartition("/")[2]


def search_path():
    """A PATH on which no other copy of a CLI comes first."""
    folders = [prefix_of(command) / "node_modules" / ".bin" for command in PACKAGES]
    return os.pathsep.join(map(str, [*folders, NODE.prefix / "bin", "/usr/sbin", "/usr/bin", "/bin"]))


def download(prefix, *packages):
    """Without install scripts, which would run the packages here, where there is a network."""
    prefix.mkdir(parents=True, exist_ok=True)
    options = ["--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    environment = os.environ | {"PATH": search_path()}
    subprocess.run([NODE.executable("npm"), "install", *options, *packages], env=environment, check=True)


def install():
    NODE.install()
    for command, package in PACKAGES.items():
        prefix = prefix_of(command)
        if not (prefix / ".downloaded").exists():
            download(prefix, package)  # `finish` runs its install scripts later
            (prefix / ".downloaded").touch()


def finish():
    for command, package in PACKAGES.items():
        prefix = prefix_of(command)
        if not (prefix / ".complete").exists():
            options = ["--prefix", prefix, "--offline", "--no-update-notifier"]
            subprocess.run(["npm", "rebuild", *options, package], check=True)
            (prefix / ".complete").touch()


if __name__ == "__main__":
    finish()

"""Installs the Node Paperclip's CLI and MCP server into Paperclip's cache, or into PAPERCLIP_REFERENCE_DIR."""

import os
from pathlib import Path

from paperclip.stack.programs import cache_dir
from tests.adapters.real.install import NODE, download

CLI_VERSION, MCP_VERSION = "2026.916.1", "2026.817.0"
PACKAGES = {"paperclipai": CLI_VERSION, "@paperclipai/mcp-server": MCP_VERSION}
QUIET = {"PAPERCLIP_TELEMETRY_DISABLED": "1", "DO_NOT_TRACK": "1", "PAPERCLIP_UPDATE_CHECK": "0"}


def reference_dir():
    """It holds `node`, a Node.js installation, and `node_modules`."""
    default = cache_dir() / f"node-paperclip-{CLI_VERSION}-{MCP_VERSION}"
    return Path(os.environ.get("PAPERCLIP_REFERENCE_DIR") or default).resolve()


def program(name):
    return reference_dir() / "node_modules" / ".bin" / name


def is_installed():
    # npm writes this file last.
    return (reference_dir() / "node_modules" / ".package-lock.json").exists() and (reference_dir() / "node").exists()


def environment(home):
    """All that its programs are given: nothing of ours, and no telemetry or update check."""
    return {"PATH": str(reference_dir() / "node" / "bin"), "HOME": str(home), "PAPERCLIP_HOME": str(home), **QUIET}


def install():
    if not is_installed():
        NODE.install()
        download(reference_dir(), *(f"{name}@{version}" for name, version in PACKAGES.items()))
        if not (node := reference_dir() / "node").exists():
            node.symlink_to(NODE.prefix)


if __name__ == "__main__":
    install()

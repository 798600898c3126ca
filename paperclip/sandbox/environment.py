"""The only variables of the server's environment that agents and git inherit, and those that a sandbox changes."""

import os
from pathlib import Path

from paperclip.sandbox.toolchains import toolchain_variables

CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"),
    *("CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT"),
)
INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE"),
    *CERTIFICATE_VARIABLES,
)


def inherited_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in INHERITED if name in os.environ}


def sandbox_environment(home: Path, scratch: Path) -> dict[str, str]:
    """Return the variables of a command that has these two directories in place of the user's home and /tmp."""
    return inherited_environment() | toolchain_variables() | {"HOME": str(home), "TMPDIR": str(scratch)}

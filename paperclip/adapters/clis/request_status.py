"""A script that makes one GET request from inside a sandbox, and prints its status or why it failed."""

import json
import os

import httpx

TIMEOUT_SEC = 10
REQUEST_VARIABLE = "PAPERCLIP_PROBE"


def status_of(url: str, headers: dict[str, str]) -> dict[str, object]:
    try:
        context = httpx.create_ssl_context()
        if certificates := os.environ.get("NODE_EXTRA_CA_CERTS"):
            context.load_verify_locations(certificates)
        with httpx.stream("GET", url, headers=headers, timeout=TIMEOUT_SEC, verify=context) as reply:
            return {"status": reply.status_code}
    except (httpx.LocalProtocolError, UnicodeError):
        return {"is_malformed": True}
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, OSError) as error:
        return {"error": str(error)}


if __name__ == "__main__":
    print(json.dumps(status_of(**json.loads(os.environ[REQUEST_VARIABLE]))))

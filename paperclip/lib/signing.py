"""How Paperclip signs a request: HMAC-SHA256 over the Unix time, a dot and the raw body."""

import hashlib
import hmac
import time
from collections.abc import Mapping

TIMESTAMP_HEADER, SIGNATURE_HEADER = "X-Paperclip-Timestamp", "X-Paperclip-Signature"
REPLAY_WINDOW_SEC = 300


def signature(secret: str, timestamp: str, body: bytes) -> str:
    return "sha256=" + hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, hashlib.sha256).hex()


def signed_headers(secret: str, body: bytes) -> dict[str, str]:
    timestamp = str(int(time.time()))
    return {TIMESTAMP_HEADER: timestamp, SIGNATURE_HEADER: signature(secret, timestamp, body)}


def is_signed(secret: str, headers: Mapping[str, str], body: bytes, window_sec: int = REPLAY_WINDOW_SEC) -> bool:
    """Return whether the request was signed with this secret within the last `window_sec` seconds."""
    timestamp, given = headers.get(TIMESTAMP_HEADER, ""), headers.get(SIGNATURE_HEADER, "")
    is_recent = timestamp.isdecimal() and abs(time.time() - float(timestamp)) <= window_sec
    return is_recent and hmac.compare_digest(given.encode(), signature(secret, timestamp, body).encode())

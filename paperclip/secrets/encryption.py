"""Encryption at rest, with a key that is never in the database."""

import base64
import functools
import hashlib
import hmac
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

SEALED = "sealed:"


def derived_key(purpose: str) -> bytes:
    if not settings.ENCRYPTION_KEY:
        raise ImproperlyConfigured("Set PAPERCLIP_ENCRYPTION_KEY.")
    return hmac.digest(settings.ENCRYPTION_KEY.encode(), purpose.encode(), hashlib.sha256)


@functools.lru_cache(maxsize=1)
def cipher(key: bytes) -> "Fernet":
    # The import is late, here and below, so that an instance with no secrets does not load the library into memory.
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(key))


def seal(text: str) -> str:
    return text and SEALED + cipher(derived_key("encryption")).encrypt(text.encode()).decode()


def unseal(stored: str) -> str | None:
    """Return the decrypted text, or None if it was encrypted with another key."""
    if not stored.startswith(SEALED):
        return stored
    from cryptography.fernet import InvalidToken

    try:
        return cipher(derived_key("encryption")).decrypt(stored.removeprefix(SEALED)).decode()
    except InvalidToken:
        return None


class Unreadable(str):
    """Stands for a value sealed with another key. Its row still loads and saves, so that it can be replaced."""

    stored: str


# A backup loads this module before Django starts, and only then can a field take type arguments.
class EncryptedText(models.TextField):
    """Plain text in Python, and encrypted in the database. A query can compare it only with the empty string."""

    def from_db_value(self, stored: str, *_: Any) -> str:
        text = unseal(stored)
        if text is None:
            text = Unreadable("unreadable")
            text.stored = stored
        return text

    def get_prep_value(self, value: Any) -> str:
        return value.stored if isinstance(value, Unreadable) else seal(value)

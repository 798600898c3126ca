"""Whether the encryption key in use is the one that sealed what the database holds."""

import re
from collections.abc import Iterator

from django.apps import apps
from django.db.models import TextField
from django.db.models.functions import Cast

from paperclip.secrets.encryption import SEALED, EncryptedText, Unreadable, unseal

WRONG_KEY = "Set PAPERCLIP_ENCRYPTION_KEY to the key that sealed them, or enter them again."
JSON_COLUMNS = {"agents.Agent": "adapter_config", "goals.Project": "private_values"}
SEALED_IN_JSON = re.compile(rf'"({SEALED}[\w=-]+)"')


def try_sealed_values() -> Iterator[bool]:
    """Yield, for each encrypted value in the database, whether the current key decrypts it."""
    for model in apps.get_models():
        for field in model._meta.fields:
            if isinstance(field, EncryptedText):
                values = model._default_manager.values_list(field.name, flat=True)
                yield from (not isinstance(value, Unreadable) for value in values if value)
    for label, column in JSON_COLUMNS.items():
        for config in apps.get_model(label).objects.values_list(Cast(column, TextField()), flat=True):
            yield from (unseal(value) is not None for value in SEALED_IN_JSON.findall(config))

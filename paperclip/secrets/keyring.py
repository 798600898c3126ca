"""The decrypted secrets and private values of one agent or project, and the mask that hides them."""

import contextlib
import os
import uuid
from collections import defaultdict

from django.db.models import F, QuerySet

from agents.models import Agent
from goals.models import Project
from paperclip.lib.db.compiled import AnyOf, compiled
from paperclip.lib.errors import Invalid
from paperclip.secrets.encryption import Unreadable, derived_key, unseal
from paperclip.secrets.entries import SIGNING_SECRET, Entry, config_of, entries, references
from paperclip.secrets.masking import SHORTEST_CREDENTIAL, Mask
from paperclip.secrets.models import SecretVersion


@compiled
def versions_of(company_id: uuid.UUID, secret_ids: list[uuid.UUID]) -> QuerySet[SecretVersion]:
    return SecretVersion.objects.filter(AnyOf(F("secret_id"), secret_ids), secret__company_id=company_id)


def generated_signing_secret(owner: Agent | Project) -> str:
    return derived_key(f"signing {owner.id}").hex()


def could_be_credential(value: str) -> bool:
    """Whether to mask a value. A local path, as in HOME or PATH, is not masked: agents must say where their work is."""
    is_path = value.startswith("/") and os.path.exists(value.partition(os.pathsep)[0])
    return len(value) >= SHORTEST_CREDENTIAL and not is_path


class Keyring:
    """Creating it takes one query if its owner refers to secrets, and otherwise none."""

    def __init__(self, owner: Agent | Project) -> None:
        self.config = config_of(owner)
        self.owner, self.entries = owner, dict(entries(self.config))
        self.versions: dict[str, dict[int, str]] = defaultdict(dict)
        if secret_ids := [uuid.UUID(entry["secretId"]) for entry in references(self.config)]:
            for version in versions_of(owner.company_id, secret_ids):
                self.versions[str(version.secret_id)][version.number] = version.value

    def version_number(self, reference: Entry) -> int:
        latest = max(self.versions[reference["secretId"]], default=0)
        return latest if reference["version"] == "latest" else int(reference["version"])

    def value(self, path: str) -> str:
        entry = self.entries[path]
        if entry["type"] == "plain":
            value = unseal(entry["value"])
        else:
            value = self.versions[entry["secretId"]].get(self.version_number(entry))
        if value is None or isinstance(value, Unreadable):
            raise Invalid(
                "secret_unreadable",
                f"The value of {path} cannot be decrypted with this machine's key. "
                "Restore the encryption key that it was saved with, or enter the value again.",
            )
        return value

    def values(self, key: str) -> dict[str, str]:
        """Return one of the ENTRY_MAPS, decrypted."""
        return {name: self.value(f"{key}.{name}") for name in self.config.get(key, {})}

    def signing_secret(self) -> str:
        return self.value(SIGNING_SECRET) if SIGNING_SECRET in self.entries else generated_signing_secret(self.owner)

    def mask(self, token: str) -> Mask:
        """Return a mask for the owner's private values, a token, and every version of its secrets."""
        plain = [unseal(entry["value"]) or "" for entry in self.entries.values() if entry["type"] == "plain"]
        stored = [value for versions in self.versions.values() for value in versions.values()]
        readable = [value for value in stored if not isinstance(value, Unreadable)]
        # A repository's credential may be `user:token`, and git sends the two parts separately.
        with contextlib.suppress(Invalid):
            plain += [value.rpartition(":")[2] for value in self.values("repository").values()]
        generated = [generated_signing_secret(self.owner)] if getattr(self.owner, "adapter_type", "") == "http" else []
        return Mask([token, *generated, *readable, *filter(could_be_credential, plain)])


@compiled
def projects_with_variables(company_id: uuid.UUID) -> QuerySet[Project]:
    return Project.objects.filter(company_id=company_id, private_values__has_key="env").only("private_values")


def project_variables_mask(company_id: uuid.UUID) -> Mask:
    """Return one mask for all the company's projects, because an agent remembers values from its earlier tasks."""
    variables = {
        f"{project.id} {name}": entry
        for project in projects_with_variables(company_id)
        for name, entry in project.private_values["env"].items()
    }
    return Keyring(Project(company_id=company_id, private_values={"env": variables})).mask("")

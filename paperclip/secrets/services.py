"""What the Board can do with secrets, and what a run can ask about its own."""

import uuid
from collections import defaultdict
from typing import Any

from django.db.models import QuerySet
from django.views.decorators.debug import sensitive_variables

from agents.actor import Actor, service
from agents.models import Agent, AgentStatus, Company
from agents.services.activity import record, save_and_record
from goals.models import Project
from paperclip.lib.db.locking import lock_company
from paperclip.lib.errors import Conflict, Invalid, NotFound
from paperclip.lib.text import slug
from paperclip.secrets.entries import SIGNING_SECRET, Config, config_of, references
from paperclip.secrets.keyring import Keyring, generated_signing_secret
from paperclip.secrets.masking import REDACTED, SHORTEST_SECRET
from paperclip.secrets.models import Secret, SecretVersion

MANAGE = "manage secrets"
LONGEST_SECRET = 32_000


def secrets_of(actor: Actor, company_id: uuid.UUID) -> QuerySet[Secret]:
    company = actor.get(Company, company_id)
    actor.require_admin(company_id, MANAGE)
    return company.secrets.order_by("key")


def find_secret(actor: Actor, secret_id: uuid.UUID) -> Secret:
    secret = actor.get(Secret, secret_id)
    actor.require_admin(secret.company_id, MANAGE)
    return secret


def lock_secret(actor: Actor, secret_id: uuid.UUID) -> Secret:
    """Take the company's lock, as editing an agent does, so that nothing gains a reference to the secret meanwhile."""
    lock_company(find_secret(actor, secret_id).company_id)
    return actor.get(Secret, secret_id)


def users_by_secret(company_id: uuid.UUID) -> dict[uuid.UUID, list[Agent | Project]]:
    agents = Agent.objects.filter(company_id=company_id).exclude(status=AgentStatus.TERMINATED)
    projects = Project.objects.filter(company_id=company_id).exclude(private_values={})
    owners: list[Agent | Project] = [*agents.order_by("name"), *projects.order_by("name")]
    users = defaultdict(list)
    for owner in owners:
        for secret_id in {entry["secretId"] for entry in references(config_of(owner))}:
            users[uuid.UUID(secret_id)].append(owner)
    return users


def names_of_users(users: list[Agent | Project]) -> str:
    return ", ".join(f"the project {user}" if isinstance(user, Project) else user.name for user in users)


@sensitive_variables()
def add_version(secret: Secret, value: str) -> None:
    if not SHORTEST_SECRET <= len(value.strip()) <= LONGEST_SECRET:
        raise Invalid(
            "invalid_secret",
            f"A secret has {SHORTEST_SECRET} to {LONGEST_SECRET:,} characters. A shorter one cannot be masked.",
        )
    if value == REDACTED:
        raise Invalid("invalid_secret", "That is the mask that hides a value. Give the value itself.")
    SecretVersion.objects.create(secret=secret, number=secret.latest_version, value=value)


@sensitive_variables()
@service
def create_secret(
    *, actor: Actor, company_id: uuid.UUID, name: str, value: str, key: str = "", description: str = ""
) -> Secret:
    others = secrets_of(actor, company_id)
    lock_company(company_id)
    secret = Secret(company_id=company_id, name=name, description=description)
    secret.key = slug(key or name) or secret.id.hex
    require_unique(secret, others)
    secret.save()
    add_version(secret, value)
    record(actor, "secret.created", secret)
    return secret


def require_unique(secret: Secret, secrets: QuerySet[Secret]) -> None:
    if duplicate := (secrets.filter(key=secret.key) | secrets.filter(name=secret.name)).exclude(id=secret.id).first():
        raise Conflict(
            "secret_exists", f"There is already a secret “{duplicate}”. Give it a new value, or choose another name."
        )


@sensitive_variables()
@service
def update_secret(*, actor: Actor, secret_id: uuid.UUID, value: str | None = None, **fields: Any) -> Secret:
    """`fields` are name and description; the key stays. A `value` is a new version, for runs that start from now."""
    secret = lock_secret(actor, secret_id)
    secret.set(**fields)
    require_unique(secret, secrets_of(actor, secret.company_id))
    if value is not None:
        secret.latest_version += 1
        add_version(secret, value)
        record(actor, "secret.rotated", secret, note=f"Version {secret.latest_version}")
    save_and_record(actor, "secret.updated", secret, ["name", "description"])
    return secret


@service
def delete_secret(*, actor: Actor, secret_id: uuid.UUID) -> None:
    """Delete the secret with all its versions. Its entries in the history are kept."""
    secret = lock_secret(actor, secret_id)
    if users := users_by_secret(secret.company_id)[secret.id]:
        names = names_of_users(users)
        raise Conflict("secret_in_use", f"“{secret}” is given to {names}. Take it out of their settings first.")
    record(actor, "secret.deleted", secret)
    secret.delete()


def complete_references(company_id: uuid.UUID, config: Config) -> None:
    """Give each reference both its secret's id and its key. The caller holds the company's lock."""
    for entry in references(config):
        named = {"id": entry["secretId"]} if "secretId" in entry else {"key": slug(entry["key"])}
        secret = Secret.objects.filter(company_id=company_id, **named).first()
        if secret is None:
            raise NotFound(f"secret as “{entry['key']}”" if "key" in named else "secret").in_api(
                f"There is no such secret as “{entry.get('secretId') or entry['key']}”. Check the id."
            )
        if entry["version"] != "latest" and entry["version"] > secret.latest_version:
            raise Invalid("unknown_version", f"The latest version of “{secret}” is {secret.latest_version}.")
        entry.update(secretId=str(secret.id), key=secret.key)


def own_secrets(actor: Actor) -> dict[str, Secret]:
    """The secrets in an agent's environment, by the name of their variable."""
    agent = actor.require_agent()
    environment = agent.adapter_config.get("env", {})
    ids = {name: uuid.UUID(entry["secretId"]) for name, entry in environment.items() if "secretId" in entry}
    secrets = Secret.objects.filter(company_id=agent.company_id).in_bulk(ids.values())
    return {name: secrets[secret_id] for name, secret_id in ids.items()}


@service
def read_own_secret(*, actor: Actor, key: str) -> tuple[str, int]:
    """Return the secret's value and version, as a run that started now would get them."""
    keyring = Keyring(actor.require_agent())
    for name, secret in own_secrets(actor).items():
        if secret.key == key:
            record(actor, "secret.read", secret)
            return keyring.value(f"env.{name}"), keyring.version_number(keyring.entries[f"env.{name}"])
    raise NotFound("secret")


@service
def read_signing_secret(*, actor: Actor, agent_id: uuid.UUID) -> str:
    """Return the generated signing secret. A secret that the Board has typed in is never shown again."""
    agent = actor.get(Agent, agent_id)
    actor.require_admin(agent.company_id, "read a signing secret")
    if agent.adapter_type != "http":
        raise Invalid("not_signed", f"{agent} is not an HTTP agent, so nothing is signed for it.")
    if agent.adapter_config.get(SIGNING_SECRET):
        raise Conflict("own_secret", f"{agent} has a signing secret of your own, which is never shown. Set a new one.")
    record(actor, "agent.signing_secret_read", agent)
    return generated_signing_secret(agent)

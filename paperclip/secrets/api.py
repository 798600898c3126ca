import uuid
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from agents.api.routing import COMPANY, Call, api
from agents.models import Agent
from agents.queries import find
from agents.serializers import CompanyHint
from agents.services.credentials import RUN_PREFIX
from paperclip.lib.errors import Forbidden
from paperclip.lib.rest.serializers import ENTITY_FIELDS, ApiModelSerializer, ApiSerializer, Ok, OptionalText
from paperclip.secrets import services
from paperclip.secrets.models import Secret

SECRETS, SECRET = f"{COMPANY}/secrets", "secrets/<uuid:secret_id>"
PROVIDER = "local_encrypted"


class SecretValue(ApiSerializer):
    value = serializers.CharField(trim_whitespace=False, help_text="It is never shown again.")


class SecretPatch(SecretValue, ApiModelSerializer):
    class Meta:
        model = Secret
        fields = ["name", "description", "value"]


class SecretBody(SecretPatch):
    key = OptionalText(max_length=100, help_text="By default, made from the name.")
    provider = serializers.ChoiceField([PROVIDER], required=False)

    class Meta:
        model = Secret
        fields = ["name", "value", "key", "description", "provider"]


class SecretSerializer(ApiModelSerializer):
    class Meta:
        model = Secret
        fields = [*ENTITY_FIELDS, "name", "key", "description", "latest_version"]

    def to_representation(self, instance: Any) -> dict[str, Any]:
        return super().to_representation(instance) | {"provider": PROVIDER, "status": "active"}


class OwnSecrets(ApiSerializer):
    secrets = serializers.ListField(child=serializers.DictField(), help_text="`{key, name, delivery, latestVersion}`.")


class OwnValue(ApiSerializer):
    key = serializers.CharField()
    value = serializers.CharField()
    version = serializers.IntegerField()


class SigningSecret(ApiSerializer):
    signing_secret = serializers.CharField()


@api.get(SECRETS, reply=SecretSerializer, page=500)
def list_secrets(call: Call, company_id: uuid.UUID) -> QuerySet[Secret]:
    return services.secrets_of(call.actor, company_id)


@api.post(SECRETS, body=SecretBody, reply=SecretSerializer, status=201)
def create_secret(call: Call, company_id: uuid.UUID) -> Secret:
    call.body.pop("provider", None)
    return services.create_secret(actor=call.actor, company_id=company_id, **call.body)


@api.get(SECRET, reply=SecretSerializer)
def get_secret(call: Call, secret_id: uuid.UUID) -> Secret:
    return services.find_secret(call.actor, secret_id)


@api.patch(SECRET, body=SecretPatch, reply=SecretSerializer)
def update_secret(call: Call, secret_id: uuid.UUID) -> Secret:
    """Giving a `value` rotates the secret."""
    return services.update_secret(actor=call.actor, secret_id=secret_id, **call.body)


@api.post(f"{SECRET}/rotate", body=SecretValue, reply=SecretSerializer)
def rotate_secret(call: Call, secret_id: uuid.UUID) -> Secret:
    return services.update_secret(actor=call.actor, secret_id=secret_id, **call.body)


@api.delete(SECRET, reply=Ok)
def delete_secret(call: Call, secret_id: uuid.UUID) -> dict[str, bool]:
    """Answers 409 while an agent's or a project's settings refer to the secret."""
    services.delete_secret(actor=call.actor, secret_id=secret_id)
    return {"ok": True}


def require_run_token(call: Call) -> None:
    """Refuse a long-lived key, so that a leaked key does not also reveal the agent's secrets."""
    call.actor.require_agent()
    if not call.request.META["HTTP_AUTHORIZATION"].split()[-1].startswith(RUN_PREFIX):
        raise Forbidden("run_token_required", "Only a run that Paperclip started can ask for its secrets.")


@api.get("agents/me/secrets", reply=OwnSecrets)
def list_own_secrets(call: Call) -> dict[str, Any]:
    """The secrets in the caller's environment, without their values. Needs a run token."""
    require_run_token(call)
    listed = [
        {"key": secret.key, "name": secret.name, "delivery": "env", "latestVersion": secret.latest_version}
        for secret in dict.fromkeys(services.own_secrets(call.actor).values())
    ]
    return {"secrets": listed}


@api.post("agents/me/secrets/<str:key>/value", reply=OwnValue)
def read_own_secret(call: Call, key: str) -> dict[str, Any]:
    """The value of a secret in the caller's environment. The reading is recorded. Needs a run token."""
    require_run_token(call)
    value, version = services.read_own_secret(actor=call.actor, key=key)
    return {"key": key, "value": value, "version": version}


@api.post("agents/<str:ref>/signing-secret", query=CompanyHint, reply=SigningSecret)
def read_signing_secret(call: Call, ref: str) -> dict[str, str]:
    """The generated secret that signs an HTTP agent's requests. The reading is recorded."""
    agent = find(call.actor, Agent, ref, **call.query)
    return {"signingSecret": services.read_signing_secret(actor=call.actor, agent_id=agent.id)}

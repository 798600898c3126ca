import uuid
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers

from agents.actor import Actor
from agents.api.routing import COMPANY, Call, api
from agents.models import Company
from paperclip.lib.errors import NotFound
from paperclip.lib.rest.json import encode_file
from paperclip.lib.rest.serializers import ENTITY_FIELDS, ApiModelSerializer
from paperclip.skills.files import files_of
from paperclip.skills.models import Skill


class SkillBody(ApiModelSerializer):
    class Meta:
        model = Skill
        fields = ["name", "description", "body"]


class SkillSerializer(ApiModelSerializer):
    slug = serializers.CharField(source="url_key")
    agent_ids = serializers.SerializerMethodField()

    class Meta:
        model = Skill
        fields = [*ENTITY_FIELDS, "slug", "name", "description", "agent_ids"]

    def get_agent_ids(self, skill: Skill) -> list[uuid.UUID]:
        return [agent.id for agent in skill.agents.all()]


class SkillWithFiles(SkillSerializer):
    files = serializers.SerializerMethodField(help_text="Each path's text, or `{encoding: base64, data}`.")

    class Meta:
        model = Skill
        fields = [*SkillSerializer.Meta.fields, "files"]

    def get_files(self, skill: Skill) -> dict[str, Any]:
        return {path: encode_file(content) for path, content in files_of(skill).items()}


def skills_of(actor: Actor, company_id: uuid.UUID) -> QuerySet[Skill]:
    return actor.get(Company, company_id).skills.prefetch_related("agents").order_by("url_key")


@api.get(f"{COMPANY}/skills", reply=SkillSerializer, page=500)
def list_skills(call: Call, company_id: uuid.UUID) -> QuerySet[Skill]:
    return skills_of(call.actor, company_id).defer("body")


@api.get(f"{COMPANY}/skills/<uuid:skill_id>", reply=SkillWithFiles)
def read_skill(call: Call, company_id: uuid.UUID, skill_id: uuid.UUID) -> Skill:
    if skill := skills_of(call.actor, company_id).filter(id=skill_id).first():
        return skill
    raise NotFound("skill")


@api.get("agents/me/skills", reply=SkillWithFiles, page=500)
def list_my_skills(call: Call) -> QuerySet[Skill]:
    """The caller's skills with their files, for an agent that does not run on Paperclip's machine."""
    return call.actor.require_agent().skills.prefetch_related("agents", "files").order_by("url_key")

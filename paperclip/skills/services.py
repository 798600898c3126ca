import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from agents.actor import Actor, referenced, service
from agents.models import Agent, Company
from agents.queries import set_unique_name
from agents.services.activity import record, save_and_record
from paperclip.lib.db.locking import lock_company
from paperclip.skills.models import Skill, SkillFile

MANAGE = "change skills"


def give_to(skill: Skill, agents: Iterable[Agent]) -> None:
    for agent in agents:
        referenced(Agent, skill.company_id, agent.id)
    skill.agents.set(agents)


@service
def create_skill(
    *,
    actor: Actor,
    company_id: uuid.UUID,
    name: str,
    agents: Iterable[Agent] = (),
    files: Mapping[str, bytes] | None = None,
    **fields: Any,
) -> Skill:
    """The paths of `files` are relative, and the caller has checked that none leads upwards."""
    skill = Skill(company=actor.get(Company, company_id), **fields)
    actor.require_admin(company_id, MANAGE)
    lock_company(company_id)
    set_unique_name(skill, name)
    skill.save()
    give_to(skill, agents)
    SkillFile.objects.bulk_create(
        SkillFile(skill=skill, path=path, content=data) for path, data in (files or {}).items()
    )
    record(actor, "skill.created", skill)
    return skill


@service
def update_skill(*, actor: Actor, skill_id: uuid.UUID, agents: Iterable[Agent] | None = None, **fields: Any) -> Skill:
    company_id = actor.get(Skill, skill_id).company_id
    actor.require_admin(company_id, MANAGE)
    lock_company(company_id)
    skill = actor.lock(Skill, skill_id)
    if (name := fields.pop("name", skill.name)) != skill.name:
        set_unique_name(skill, name)
    skill.set(**fields)
    save_and_record(actor, "skill.updated", skill, ["name", "description"], hidden=["body"])
    if agents is not None:
        give_to(skill, agents)
        record(actor, "skill.assigned", skill, note=", ".join(map(str, agents)) or "Nobody")
    return skill

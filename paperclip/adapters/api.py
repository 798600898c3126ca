from django.http import HttpResponse
from rest_framework import serializers

from agents.api.routing import AGENT, Call, api, named_agent
from agents.serializers import CompanyHint
from paperclip.adapters.prompt import skill_text
from paperclip.adapters.services import diagnose_agent, end_cool_down
from paperclip.lib.findings import Diagnosis
from paperclip.lib.rest.serializers import ApiSerializer, Ok


class FindingSerializer(ApiSerializer):
    code = serializers.CharField()
    level = serializers.ChoiceField(["ok", "warning", "error"])
    message = serializers.CharField()


class DiagnosisSerializer(ApiSerializer):
    status = serializers.ChoiceField(["pass", "warn", "fail"])
    checks = FindingSerializer(source="findings", many=True)


@api.post(f"{AGENT}/test", query=CompanyHint, reply=DiagnosisSerializer)
def test_agent(call: Call, ref: str) -> Diagnosis:
    """Reports what the agent's runs would lack, without spending a token. For the Board."""
    return diagnose_agent(actor=call.actor, agent_id=named_agent(call, ref).id)


@api.delete(f"{AGENT}/cool-down", query=CompanyHint, reply=Ok)
def end_agents_cool_down(call: Call, ref: str) -> dict[str, bool]:
    """Lets every agent on this agent's provider account try again now. For the Board."""
    end_cool_down(actor=call.actor, agent_id=named_agent(call, ref).id)
    return {"ok": True}


@api.get("skills/paperclip", public=True)
def get_skill(call: Call) -> HttpResponse:
    """The heartbeat instructions, as a SKILL.md file."""
    return HttpResponse(skill_text(), content_type="text/markdown; charset=utf-8")

import uuid
from typing import Any

from agents.api.routing import COMPANY, Call, api
from paperclip.company.services.costs import record_cost
from paperclip.costs import queries, serializers
from paperclip.costs.models import Cost
from paperclip.lib.rest.serializers import render, timestamp


@api.post(f"{COMPANY}/cost-events", body=serializers.CostBody, reply=serializers.CostEvent, status=201)
def report_cost(call: Call, company_id: uuid.UUID) -> dict[str, Any]:
    """Send an Idempotency-Key, so that a retry counts once."""
    first, *others = record_cost(actor=call.actor, company_id=company_id, **call.body)
    total = queries.total(Cost.objects.filter(id__in=[cost.id for cost in (first, *others)]))
    return {
        "id": first.id,
        "companyId": company_id,
        "agentId": first.agent_id,
        "heartbeatRunId": first.run_id,
        "issueId": None if others else first.task_id,
        "projectId": None if others else first.project_id,
        "goalId": None if others else first.goal_id,
        "billingCode": None if others else first.billing_code or None,
        "provider": first.provider,
        "biller": first.biller,
        "model": first.model,
        "basis": first.basis,
        "occurredAt": timestamp(first.occurred_at),
        "createdAt": timestamp(first.created_at),
        **render(serializers.TotalSerializer, total),
    }

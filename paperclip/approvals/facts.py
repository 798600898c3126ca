"""All that an approval would do, as labelled lines for a person: its subject as it is now, and its payload."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from agents.models import Agent
from goals.queries import Scope, budget_scope
from paperclip.approvals.budget_requests import budget_effect, requested_micros
from paperclip.approvals.models import Approval, ApprovalType
from paperclip.lib.money import dollars

FOR_ADMINS = ("Other settings", "Instructions")
DEEPEST, MAX_FACTS = 3, 100
# PostgreSQL does not keep the order of keys, so these are put first.
LEADING = ("summary", "reason", "description", "plan", "recommendedAction")
# These keys are left out, because the title and the subject already show them.
REDUNDANT_KEYS: dict[str, tuple[str, ...]] = {
    ApprovalType.HIRE: ("agentId", "name", "role", "summary"),
    ApprovalType.SPENDING: ("amount", "scopeId", "scopeType"),
}


@dataclass
class Fact:
    label: str
    text: str
    # Markdown can hide text, so whatever an agent will read as its orders is shown verbatim.
    form: Literal["text", "markdown", "verbatim"] = "text"


def facts_of(approval: Approval, *, for_admin: bool = True) -> list[Fact]:
    """While the approval is undecided, the first fact says what approving will do."""
    subject = budget_scope(approval.company_id, approval.subject_id) if approval.subject_id else None
    facts = [Fact("Effect", effect_of(approval, subject))] if approval.status in Approval.UNDECIDED else []
    if isinstance(subject, Agent) and approval.type == ApprovalType.HIRE:
        facts += hire_facts(subject, for_admin=for_admin)
    elif subject:
        facts += budget_facts(approval, subject)
    return facts + payload_facts(approval)


def effect_of(approval: Approval, subject: Scope | None) -> str:
    if subject is None:
        return "Deciding tells whoever asked, and passes back any task that waits on it."
    if isinstance(subject, Agent) and approval.type == ApprovalType.HIRE:
        return f"{hire_effect(subject)} Rejecting terminates it."
    return budget_effect(approval, subject)


def hire_effect(agent: Agent) -> str:
    """Say in a few sentences what decides how much the agent can spend."""
    model = agent.adapter_config.get("model")
    sentences = [
        f"Approving starts this agent, on {agent.adapter_type}{f' with {model}' if model else ''}.",
        f"Timer: {timer_text(agent)}.",
        "It is proactive, so it runs even with nothing to do." if agent.proactive else "",
        f"Its budget is {limits_text(agent)}." if agent.has_budget else "It has no budget of its own.",
    ]
    return " ".join(filter(None, sentences))


def hire_facts(agent: Agent, *, for_admin: bool) -> list[Fact]:
    settings = dict(agent.adapter_config)
    facts = [
        Fact("Name", agent.name),
        Fact("Role", agent.get_role_display()),
        Fact("Title", agent.title),
        Fact("Reports to", str(agent.reports_to or "The Board")),
        Fact("Adapter", agent.adapter_type),
        Fact("Model", settings.pop("model", "") or "The adapter's default"),
        Fact("Other settings", "\n".join(setting_text(*setting) for setting in settings.items()), "verbatim"),
        Fact("Queue", agent.worker_queue),
        Fact("Timer", timer_text(agent)),
        Fact("On events", "Wakes at once" if agent.wake_on_demand else "Does not wake"),
        Fact("Proactive", "Yes: it runs even with nothing to do" if agent.proactive else "No"),
        Fact("Budget", limits_text(agent) or "None: it has no monthly limit of its own"),
        Fact("Limit per run", dollars(agent.run_cap_micros) if agent.run_cap_micros else "None"),
        Fact("Capabilities", agent.capabilities, "verbatim"),
        Fact("Instructions", agent.instructions, "verbatim") if agent.instructions else Fact("Instructions", "None"),
        *([as_json("Metadata", agent.metadata)] if agent.metadata else []),
    ]
    return [fact for fact in facts if fact.text and (for_admin or fact.label not in FOR_ADMINS)]


def setting_text(key: str, value: Any) -> str:
    """The values of variables, headers and secrets are private, so only their names are given."""
    if "secret" in key.lower():
        return f"{key}: (hidden)"
    return f"{key}: {json.dumps(list(value) if isinstance(value, dict) else value, ensure_ascii=False)}"


def timer_text(agent: Agent) -> str:
    if agent.is_external:
        return "its own schedule"
    if not agent.timer_enabled:
        return "off"
    if agent.cron:
        return f"{agent.cron} in {agent.timezone}"
    return "every second" if agent.interval_sec == 1 else f"every {agent.interval_sec:,} seconds"


def limits_text(scope: Scope) -> str:
    money, tokens = scope.budget_monthly_micros, scope.budget_monthly_tokens
    limits = [dollars(money)] * bool(money) + [f"{tokens:,} tokens"] * bool(tokens)
    return f"{' and '.join(limits)} a month" if limits else ""


def budget_facts(approval: Approval, scope: Scope) -> list[Fact]:
    tokens = f" and {scope.month_tokens:,} tokens" if scope.budget_monthly_tokens else ""
    return [
        Fact("Budget of", f"{scope} ({scope._meta.verbose_name})"),
        Fact("Requested limit", f"{dollars(requested_micros(approval))} a month"),
        Fact("Present limit", limits_text(scope) or "No limit"),
        Fact("Spent this month", dollars(scope.month_micros) + tokens),
    ]


def payload_facts(approval: Approval) -> list[Fact]:
    known = REDUNDANT_KEYS.get(approval.type, ()) if approval.subject_id else ()
    payload = {key: value for key, value in approval.payload.items() if key not in known and value != approval.title}
    payload = {key: payload[key] for key in LEADING if key in payload} | payload
    # Beside facts from the server, the requester's own are marked, so that they cannot pass for those.
    facts = list(islice(flattened(payload, ["In the request"] if approval.subject_id else []), MAX_FACTS + 1))
    return facts if len(facts) <= MAX_FACTS else [as_json("Details", payload)]


def flattened(value: Any, path: list[str]) -> Iterator[Fact]:
    label = " · ".join(path)
    if value in (None, "", [], {}):
        return
    if isinstance(value, bool):
        yield Fact(label, "Yes" if value else "No")
    elif not isinstance(value, dict | list):
        yield Fact(label, str(value), "markdown")
    elif isinstance(value, list) and all(isinstance(item, str) for item in value):
        yield Fact(label, "\n".join(f"- {item}" for item in value), "markdown")
    elif len(path) == DEEPEST:
        yield as_json(label, value)
    else:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from flattened(item, [*path, in_words(str(key))])


def as_json(label: str, value: Any) -> Fact:
    return Fact(label, json.dumps(value, ensure_ascii=False), "verbatim")


def in_words(key: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])|_", " ", key).capitalize()

import uuid
from dataclasses import dataclass, field

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect

from agents.models import Agent, AgentStatus, MemberRole
from agents.queries import find
from paperclip.adapters.cooldowns import fallback_in_use
from paperclip.adapters.registry import account_of, all_adapters
from paperclip.adapters.services import cool_down_of
from paperclip.adapters.workers import LaunchRefusals
from paperclip.approvals.facts import hire_facts
from paperclip.dashboard.costs.spend import budget_of
from paperclip.dashboard.forms.agents import AgentForm
from paperclip.dashboard.grouping import BY_URGENCY
from paperclip.dashboard.pages import company_page, saved
from paperclip.dashboard.rows import AgentWorkload, agent_workloads, task_preview
from paperclip.dashboard.viewer import ACTIVE, Viewer
from paperclip.dashboard.views.runs import with_tasks
from paperclip.lib.errors import NotFound
from tasks.models.task import LIST_ORDER

RUNS_PER_PAGE = 20


@dataclass
class Node:
    workload: AgentWorkload
    reports: list["Node"] = field(default_factory=list)


def find_agent(viewer: Viewer, ref: str) -> Agent:
    agent = find(viewer.actor, Agent, ref, viewer.company.id)
    if agent.company_id != viewer.company.id:
        raise NotFound("agent")
    agent.company = viewer.company
    return agent


@company_page(timers=True)
def org_chart(viewer: Viewer) -> HttpResponse:
    nodes: dict[uuid.UUID | None, Node] = {
        pk: Node(workload) for pk, workload in agent_workloads(viewer, viewer.company.tasks.all()).items()
    }
    roots: list[Node] = []
    for node in nodes.values():
        manager = nodes.get(node.workload.agent.reports_to_id)
        (manager.reports if manager else roots).append(node)
    former = [agent for agent in viewer.agents.values() if agent.status == AgentStatus.TERMINATED]
    return viewer.render("agents/chart", roots=roots, count=len(nodes), former=former)


@company_page(timers=True)
def agent_page(viewer: Viewer, ref: str) -> HttpResponse:
    agent = find_agent(viewer, ref)
    runs = agent.runs.defer("stdout_excerpt", "stderr_excerpt").order_by("-created_at")
    page = Paginator(runs, RUNS_PER_PAGE).get_page(viewer.request.GET.get("page"))
    tasks = viewer.company.tasks.filter(assignee_agent=agent, status__in=ACTIVE).order_by(BY_URGENCY, *LIST_ORDER)
    colleagues = viewer.agents.values()
    return viewer.render(
        "agents/agent",
        agent=agent,
        manager=viewer.agents.get(agent.reports_to_id) if agent.reports_to_id else None,
        reports=[one for one in colleagues if one.reports_to_id == agent.id and one.status != AgentStatus.TERMINATED],
        adapter=all_adapters().get(agent.adapter_type),
        failure=viewer.failing_agents.get(agent.id),
        launch_refusal=agent.can_run and LaunchRefusals().of(agent),
        cool_down=cool_down_of(agent),
        fallback=fallback_in_use(agent, account_of(agent)),
        facts=hire_facts(agent, for_admin=viewer.is_admin) if agent.status == AgentStatus.PENDING_APPROVAL else [],
        budget=budget_of(viewer, agent),
        work=task_preview(viewer, tasks),
        page=page,
        runs=with_tasks(list(page)),
        keys=agent.keys.filter(revoked_at=None).order_by("created_at"),
    )


@company_page(MemberRole.ADMIN, is_live=False)
def edit_agent(viewer: Viewer, ref: str = "") -> HttpResponse:
    agent = find_agent(viewer, ref) if ref else None
    if agent and agent.status == AgentStatus.TERMINATED:
        messages.warning(viewer.request, f"{agent} was terminated, so it cannot be changed.")
        return redirect(agent)
    form = AgentForm(viewer, agent)
    if form.submit():
        message, first_task = (
            form.outcome if agent else f"Hired {form.row}.",
            viewer.url("new-task", setup=1, assignee=form.row.id),
        )
        return saved(viewer, message, form.row.get_absolute_url(), next_step=first_task)
    return viewer.render("agents/edit", form=form, agent=agent)

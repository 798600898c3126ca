from typing import Any

from celery import shared_task

from paperclip.company.services import budgets, repository_trials, unneeded_approvals
from paperclip.lib.worker_calls import answer_call


@shared_task(name="company.stop_overspent_runs")
def stop_overspent_runs() -> None:
    budgets.stop_overspent_runs()


@shared_task(name="company.resume_funded_agents")
def resume_funded_agents() -> None:
    budgets.resume_funded_agents()


@shared_task(name="company.cancel_unneeded_approvals")
def cancel_unneeded_approvals() -> None:
    unneeded_approvals.cancel_unneeded_approvals()


@shared_task(name=repository_trials.JOB)
def examine_repository(reply_key: str, company_id: str, project_id: str, columns: dict[str, Any]) -> None:
    answer_call(reply_key, lambda: repository_trials.examine_here(company_id, project_id, columns))

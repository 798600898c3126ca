from celery import shared_task

from paperclip.company.services import budgets, unneeded_approvals


@shared_task(name="company.stop_overspent_runs")
def stop_overspent_runs() -> None:
    budgets.stop_overspent_runs()


@shared_task(name="company.resume_funded_agents")
def resume_funded_agents() -> None:
    budgets.resume_funded_agents()


@shared_task(name="company.cancel_unneeded_approvals")
def cancel_unneeded_approvals() -> None:
    unneeded_approvals.cancel_unneeded_approvals()

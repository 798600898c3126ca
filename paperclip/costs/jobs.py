from celery import shared_task

from paperclip.costs import services


@shared_task(name="costs.stop_overspent_runs")
def stop_overspent_runs() -> None:
    services.stop_overspent_runs()


@shared_task(name="costs.resume_funded_agents")
def resume_funded_agents() -> None:
    services.resume_funded_agents()

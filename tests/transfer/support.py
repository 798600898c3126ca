import io
import zipfile

import yaml

from agents.models import Activity, Agent, Company
from paperclip.transfer.importing.company import import_company
from paperclip.transfer.importing.context import ImportOptions
from paperclip.transfer.packages.files import read_archive
from tasks.models import Task
from tests.properties import invariants


def page(body="", **front):
    return f"---\n{yaml.safe_dump(front)}---\n\n{body}\n"


def package(files=None, **settings):
    return {"COMPANY.md": page(name="Bakery"), ".paperclip.yaml": yaml.safe_dump(settings)} | (files or {})


def zipped(files):
    """A name can also be a ZipInfo."""
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    out.seek(0)
    out.name = "package.zip"
    return out


def bring_in(world, files, **options):
    archive = zipped(files) if isinstance(files, dict) else files
    return import_company(actor=world.actor, members=read_archive(archive), options=ImportOptions(**options)).report


def said(report, subject):
    return " ".join(remark.message for remark in report.notes.all() if subject in remark.subjects)


def managers(company):
    return {agent.name: agent.reports_to and agent.reports_to.name for agent in company.agents.all()}


def row_counts():
    return [model.objects.count() for model in (Company, Agent, Task, Activity)]


def assert_rules_hold(company):
    state = invariants.Snapshot(company)
    invariants.a_task_has_at_most_one_holder(state)
    invariants.every_open_task_waits_on_someone(state)
    invariants.a_subtask_serves_its_parents_goal(state)
    invariants.finished_work_has_no_open_subtask(state)
    invariants.nothing_forms_a_cycle(state)

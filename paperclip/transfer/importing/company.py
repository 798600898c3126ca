"""Making a new company from a package: all of it, or nothing."""

from django.core.files.storage import default_storage
from django.db import transaction

from agents.actor import Actor, service
from agents.models import Company
from agents.serializers import CompanyBody
from agents.services.activity import record
from paperclip.company.services.companies import create_company
from paperclip.lib.db.locking import advisory_lock
from paperclip.lib.rest.serializers import shared_serializer
from paperclip.transfer.importing.agents import import_agents, import_skills, included_paths
from paperclip.transfer.importing.context import ImportContext, ImportOptions, validated_fields
from paperclip.transfer.importing.goals import goal_entries, import_goals
from paperclip.transfer.importing.projects import import_projects
from paperclip.transfer.importing.routines import import_routines
from paperclip.transfer.importing.tasks import TaskImporter, most_common_prefix
from paperclip.transfer.packages.entries import Package, description_of
from paperclip.transfer.packages.files import Members
from paperclip.transfer.report import Notes, Report

IMPORT = "import a company"
# The kinds of entry that each part of an API request's `include` stands for.
KINDS_IN = {"agents": ("agent", "team"), "projects": ("project",), "issues": ("task", "routine"), "skills": ("skill",)}


def import_company(*, actor: Actor, members: Members, options: ImportOptions) -> ImportContext:
    """A preview is the same import, rolled back, so its report is exact."""
    actor.require_admin(None, IMPORT)
    options.progress("Reading the package", 0, 1)
    package = Package(members)
    package.entries["goal"] = goal_entries(package)
    stored: list[str] = []
    try:
        return add_company(actor=actor, package=package, options=options, stored=stored)
    except BaseException:
        for name in stored:
            default_storage.delete(name)
        raise


@service
def add_company(*, actor: Actor, package: Package, options: ImportOptions, stored: list[str]) -> ImportContext:
    """Nobody else can hold the new company's lock, so the transaction is never retried."""
    notes = Notes()
    leave_out_parts(package, options, notes)
    with transaction.atomic():
        report = Report(create_imported_company(actor, package, options, notes), options.is_preview, notes=notes)
        context = ImportContext(actor, package, options, report, stored)
        included_paths(context, package.company)
        import_agents(context)
        import_skills(context)
        import_goals(context)
        import_projects(context)
        TaskImporter(context).run()
        import_routines(context)
        note_unread_parts(context)
        record(actor, "company.imported", report.company, note=report.summary)
        transaction.set_rollback(options.is_preview)
    return context


def leave_out_parts(package: Package, options: ImportOptions, notes: Notes) -> None:
    for part in sorted(KINDS_IN.keys() - options.parts):
        for kind in KINDS_IN[part]:
            for entry in package.entries.pop(kind, []):
                notes.add(str(entry), f"It was left out, since “{part}” is not included.")


def create_imported_company(actor: Actor, package: Package, options: ImportOptions, notes: Notes) -> Company:
    entry = package.company
    entry.pick("schema", "kind", "requireBoardApprovalForNewAgents")
    name, short_name = entry.text("name"), entry.text("slug")
    values = {"name": options.name or name or short_name, "description": description_of(entry)}
    values = {"issuePrefix": most_common_prefix(package)} | entry.pick(*shared_serializer(CompanyBody).fields) | values
    fields = {"name": "Imported company"} | validated_fields(notes, entry, CompanyBody, values)
    if values.get("digestTime", "") is None:
        fields["digest_time"] = None
    advisory_lock("task prefixes")
    wanted = fields.get("task_prefix")
    if Company.objects.filter(task_prefix=wanted).exists():
        del fields["task_prefix"]
    company = create_company(actor=actor, **fields)
    if wanted not in (None, company.task_prefix):
        notes.add("company", f"The prefix {wanted} is taken, so tasks keep their numbers under {company.task_prefix}.")
    return company


def note_unread_parts(context: ImportContext) -> None:
    package = context.package
    for entry in (package.company, package.settings):
        context.note_unread(entry)
    for kind in ("agent", "goal", "project", "task", "routine"):
        for entry in package.entries[kind]:
            context.note_unread(entry)
    for subject in package.orphans:
        context.note(subject, "It has settings but no file, and was left out.")
    for path in sorted(package.unread):
        context.note(path, "This file was not carried over.")

import uuid
from collections.abc import Mapping
from typing import IO, Any

from rest_framework import serializers

from agents.api.routing import COMPANY, Call, api
from paperclip.lib.errors import Invalid
from paperclip.lib.rest.json import JSONParser, encode_file
from paperclip.lib.rest.serializers import ApiSerializer, OptionalText, refuse_unsupported
from paperclip.lib.text import camel
from paperclip.transfer.exporting import company as company_export
from paperclip.transfer.exporting.writer import Manifest
from paperclip.transfer.importing import company as company_import
from paperclip.transfer.importing.context import PARTS, ImportOptions
from paperclip.transfer.packages.entries import SETTINGS_FILES, Index
from paperclip.transfer.packages.files import JSON_LIMIT, MB, read_json, read_source


class PackageParser(JSONParser):
    """Accepts a far larger body than other endpoints do, so only the Board may send one."""

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        request = (parser_context or {})["request"]
        # The header is tested first, because the CSRF check for a cookie reads the body before `request.auth` is set.
        if request.META.get("HTTP_AUTHORIZATION"):
            request.auth.require_admin(None, company_import.IMPORT)
        return read_json(stream)


class ExportBody(ApiSerializer):
    include = serializers.DictField(
        child=serializers.BooleanField(), default=dict, help_text=f"Any of {', '.join(PARTS)} as false leaves it out."
    )

    def to_internal_value(self, data: Any) -> Any:
        refuse_unsupported(data, ("selectedFiles", "nameOverrides", "adapterOverrides"))
        values = super().to_internal_value(data)
        return values | {"parts": frozenset(part for part in PARTS if values["include"].get(part, True))}


class Target(ApiSerializer):
    mode = serializers.ChoiceField(["new_company", "existing_company"], default="new_company")
    new_company_name = OptionalText(max_length=200)


class ImportBody(ExportBody):
    source = serializers.DictField(help_text="`{type: inline, files}`, with `files` as an export has them.")  # type: ignore[assignment]
    target = Target(default=dict)
    agents = serializers.ChoiceField(["all"], required=False)
    secret_values = serializers.DictField(
        child=serializers.CharField(allow_blank=True), default=dict, help_text="By NAME, or by agent:SLUG:NAME."
    )


class ImportedRow(ApiSerializer):
    id = serializers.UUIDField(allow_null=True, help_text="Null in a preview.")
    slug = serializers.CharField()
    name = serializers.CharField()
    action = serializers.CharField()


class Note(ApiSerializer):
    message = serializers.CharField()
    subjects = serializers.ListField(child=serializers.CharField())


class Imported(ApiSerializer):
    company = serializers.DictField(help_text="id, name, issuePrefix and action.")
    agents = ImportedRow(many=True)
    projects = ImportedRow(many=True)
    counts = serializers.DictField(child=serializers.IntegerField())
    warnings = serializers.ListField(child=serializers.CharField())
    notes = Note(many=True, help_text="The warnings again, each with everything that it is about.")


class Exported(ApiSerializer):
    root_path = serializers.CharField()
    files = serializers.DictField(help_text="Each path's text, or `{encoding: base64, data}`.")
    manifest = serializers.DictField(help_text="The slug, name and path of each entry.")
    warnings = serializers.ListField(child=serializers.CharField())
    paperclip_extension_path = serializers.CharField()


def run_import(call: Call, *, is_preview: bool) -> dict[str, Any]:
    source, target = call.body["source"], call.body["target"]
    if source.get("type", "inline") != "inline":
        raise Invalid("unsupported_source", "Paperclip downloads nothing. Send the files, with type “inline”.")
    if target.get("mode") == "existing_company":
        raise Invalid("unsupported_target", "An import makes a new company. Use the mode “new_company”.")
    options = ImportOptions(
        target.get("new_company_name", ""), call.body["parts"], call.body["secret_values"], is_preview
    )
    context = company_import.import_company(actor=call.actor, members=read_source(source), options=options)
    company, notes = context.company, context.report.notes.all()

    def outcome(row: Any) -> dict[str, Any]:
        return {"id": None if is_preview else row.id, "name": row.name, "action": "create" if is_preview else "created"}

    def made(index: Index[Any]) -> list[dict[str, Any]]:
        return [{"slug": entry.slug, **outcome(row)} for entry, row in index.rows.items()]

    return {
        "company": outcome(company) | {"issuePrefix": company.task_prefix},
        "agents": made(context.agents),
        "projects": made(context.projects),
        "counts": {count_key(noun): count for noun, count in context.counts.items()},
        "warnings": list(map(str, notes)),
        "notes": list(map(vars, notes)),
    }


def count_key(noun: str) -> str:
    return "issues" if noun == "task" else camel(noun.replace(" ", "_")) + "s"


@api.post("companies/import", body=ImportBody, reply=Imported, parser=PackageParser)
def import_company(call: Call) -> dict[str, Any]:
    """Makes a new company, with its agents and routines paused. For the Board."""
    return run_import(call, is_preview=False)


@api.post("companies/import/preview", body=ImportBody, reply=Imported, parser=PackageParser)
def preview_import(call: Call) -> dict[str, Any]:
    """What the import would make and adjust. Nothing changes."""
    return run_import(call, is_preview=True)


@api.post(f"{COMPANY}/export", body=ExportBody, reply=Exported)
def export_company(call: Call, company_id: uuid.UUID) -> dict[str, Any]:
    """The company as a package, without secrets. For the Board."""
    export = company_export.export_company(actor=call.actor, company_id=company_id, parts=call.body["parts"])
    files, room = {}, JSON_LIMIT * 3 // 4  # Base64 turns three bytes into four
    manifest: Manifest = {part: [] for part in PARTS}

    def collect(path: str, content: IO[bytes], size: int) -> None:
        nonlocal room
        if (room := room - size) < 0:
            raise Invalid("export_too_large", f"As JSON this would pass {JSON_LIMIT // MB} MB. Download it as a zip.")
        files[path] = encode_file(content.read())

    export.write_to(collect, manifest=manifest)
    return {
        "rootPath": export.name,
        "files": files,
        "manifest": {"company": {"name": export.company.name}, **manifest},
        "warnings": list(map(str, export.notes.all())),
        "paperclipExtensionPath": SETTINGS_FILES[0],
    }

from django import forms
from django.http import HttpRequest

from agents.forms.base import ServiceForm
from agents.models import Company
from paperclip.lib.progress import Progress, no_progress
from paperclip.transfer.csv.importing import import_tasks
from paperclip.transfer.csv.reading import MAX_ROWS, SHEET_LIMIT
from paperclip.transfer.importing.company import import_company
from paperclip.transfer.importing.context import ImportOptions
from paperclip.transfer.packages.files import MB, PACKAGE_LIMIT, read_archive
from paperclip.transfer.progress import publisher
from paperclip.transfer.report import Report


def upload(label: str, help_text: str, accept: str, limit: int) -> forms.FileField:
    widget = forms.FileInput({"accept": accept, "data-limit": limit})
    return forms.FileField(label=label, help_text=help_text, widget=widget)


def progress_key(request: HttpRequest, ticket: object) -> str:
    return f"{request.user.pk}:{ticket}"


class Upload(ServiceForm):
    """An upload that shows a preview, unless the Import button was pressed."""

    ticket = forms.SlugField(required=False, max_length=64, widget=forms.HiddenInput)

    is_slow = True

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request)
        self.is_preview = "import" not in request.POST
        self.report: Report | None = None

    @property
    def progress(self) -> Progress:
        ticket = self.cleaned_data["ticket"]
        return publisher(progress_key(self.request, ticket)) if ticket else no_progress


class PackageUpload(Upload):
    file = upload(
        "Package", f"A zip, or an export in JSON. At most {PACKAGE_LIMIT // MB} MB.", ".zip,.json", PACKAGE_LIMIT
    )
    name = forms.CharField(required=False, max_length=200, help_text="Empty: the name in the package.")

    def perform(self) -> None:
        options = ImportOptions(self.cleaned_data["name"], is_preview=self.is_preview, progress=self.progress)
        members = read_archive(self.cleaned_data["file"].file)
        self.report = import_company(actor=self.actor, members=members, options=options).report


class SheetUpload(Upload):
    file = upload("CSV file", f"At most {MAX_ROWS:,} tasks and {SHEET_LIMIT // MB} MB.", ".csv,.tsv,.txt", SHEET_LIMIT)

    def __init__(self, request: HttpRequest, company: Company) -> None:
        super().__init__(request)
        self.company = company

    def perform(self) -> None:
        self.report = report = import_tasks(
            actor=self.actor,
            company_id=self.company.id,
            file=self.cleaned_data["file"],
            is_preview=self.is_preview,
            progress=self.progress,
        )
        if report.mistakes:
            self.add_error(None, "Nothing was imported. Correct these rows, and choose the file again.")

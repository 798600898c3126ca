from django.core.validators import URLValidator
from rest_framework import serializers

from paperclip.lib.rest.serializers import ENTITY_FIELDS, ApiModelSerializer, ApiSerializer, OptionalText
from paperclip.lib.text import BODY_LIMIT, TITLE_LIMIT
from tasks.models import Attachment, Document, Label, Revision, WorkProduct


class LabelBody(ApiModelSerializer):
    class Meta:
        model = Label
        fields = ["name", "color"]


class LabelSerializer(ApiModelSerializer):
    class Meta:
        model = Label
        fields = [*ENTITY_FIELDS, "name", "color"]


class DocumentBody(ApiSerializer):
    format = serializers.ChoiceField(["markdown"], required=False)
    body = serializers.CharField(max_length=BODY_LIMIT, allow_blank=True, trim_whitespace=False)
    title, change_summary = OptionalText(max_length=TITLE_LIMIT), OptionalText(max_length=TITLE_LIMIT)
    base_revision_id = serializers.UUIDField(required=False, allow_null=True, help_text="Needed for every update.")


class DocumentSummary(ApiModelSerializer):
    issue_id = serializers.UUIDField(source="task_id")
    title = OptionalText(source="latest.title")
    format = serializers.SerializerMethodField()
    latest_revision_id = serializers.UUIDField(source="latest_id")
    latest_revision_number = serializers.IntegerField(source="latest.number")

    class Meta:
        model = Document
        fields = [*ENTITY_FIELDS, "issue_id", "key", "title", "format", "latest_revision_id", "latest_revision_number"]

    def get_format(self, document: Document) -> str:
        return "markdown"


class DocumentSerializer(DocumentSummary):
    body = serializers.CharField(source="latest.body")

    class Meta:
        model = Document
        fields = [*DocumentSummary.Meta.fields, "body"]


class RevisionSerializer(ApiModelSerializer):
    key = serializers.CharField(source="document.key")
    revision_number = serializers.IntegerField(source="number")
    body = serializers.CharField()
    created_by_agent_id = serializers.UUIDField(source="agent_id", allow_null=True)

    class Meta:
        model = Revision
        fields = [
            "id",
            "created_at",
            "document_id",
            "key",
            "revision_number",
            "title",
            "body",
            "change_summary",
            "created_by_agent_id",
        ]


class Upload(ApiSerializer):
    file = serializers.FileField(allow_empty_file=True)


class Download(ApiSerializer):
    download = serializers.BooleanField(default=False)


class AttachmentSerializer(ApiModelSerializer):
    issue_id = serializers.UUIDField(source="task_id")
    issue_comment_id = serializers.UUIDField(source="comment_id", allow_null=True)
    original_filename = serializers.CharField(source="filename")
    originating_run_id = serializers.UUIDField(source="run_id", allow_null=True)
    content_path = serializers.SerializerMethodField()
    open_path = serializers.SerializerMethodField("get_content_path")
    download_path = serializers.SerializerMethodField()

    class Meta:
        model = Attachment
        fields = [
            *ENTITY_FIELDS,
            *["issue_id", "issue_comment_id", "original_filename", "content_type", "byte_size", "sha256"],
            *["originating_run_id", "content_path", "open_path", "download_path"],
        ]

    def get_content_path(self, attachment: Attachment) -> str:
        return attachment.get_absolute_url()

    def get_download_path(self, attachment: Attachment) -> str:
        return f"{attachment.get_absolute_url()}?download=1"


class WorkProductBody(ApiModelSerializer):
    url = OptionalText(max_length=2000, validators=[URLValidator(["http", "https"])])

    class Meta:
        model = WorkProduct
        fields = ["type", "provider", "title", "url", "summary", "metadata"]


class WorkProductSerializer(WorkProductBody):
    issue_id = serializers.UUIDField(source="task_id")

    class Meta:
        model = WorkProduct
        fields = [*ENTITY_FIELDS, "issue_id", *WorkProductBody.Meta.fields]

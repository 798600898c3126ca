from django.contrib.admin.apps import SimpleAdminConfig


class BoardAdminConfig(SimpleAdminConfig):
    """Admin modules load with the site's URLs, so the worker never imports them."""

    default_site = "paperclip.admin.site.BoardSite"

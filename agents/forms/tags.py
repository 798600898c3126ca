"""The tag that every form that posts starts with. It is built in, so no template needs to load it."""

import secrets

from django import template
from django.template import Context
from django.utils.html import format_html
from django.utils.safestring import SafeString

register = template.Library()


@register.simple_tag(takes_context=True)
def form_tokens(context: Context) -> SafeString:
    """Render the CSRF token, and the token that makes a second sending return the first result."""
    markup = (
        '<input type="hidden" name="csrfmiddlewaretoken" value="{}">'
        '<input type="hidden" name="once" value="{}" data-user="{}">'
    )
    return format_html(markup, context["csrf_token"], secrets.token_hex(16), context["request"].user.pk)

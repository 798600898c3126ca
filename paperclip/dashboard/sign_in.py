"""Signing in with a password, within limits on wrong guesses."""

from typing import Any

from django.conf import settings
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from paperclip.lib.errors import TooMany
from paperclip.lib.rate_limits import SIGN_INS_BY_ADDRESS, SIGN_INS_BY_NAME, uncount_call


def client_address(request: HttpRequest) -> str:
    """Only the last forwarded address is the proxy's own word. Without a proxy, the client writes the whole header."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.BEHIND_TLS_PROXY else ""
    return forwarded.rpartition(",")[2].strip() or str(request.META.get("REMOTE_ADDR"))


def stored_username(typed: str) -> str:
    """Return the name as its account spells it. Names that differ only by case must be typed exactly."""
    names = list(User.objects.filter(username__iexact=typed, is_active=True).values_list("username", flat=True)[:2])
    return names[0] if len(names) == 1 else typed


class LimitedSignIn(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        """Count the attempt before the password is hashed, and take it back if the password is correct.

        So refused guesses cost the server no work, and guesses that arrive together cannot pass the limit.
        """
        assert self.request is not None
        if self.errors:
            return self.cleaned_data
        username = self.cleaned_data["username"] = stored_username(self.cleaned_data["username"])
        try:
            counters = [
                SIGN_INS_BY_ADDRESS.count_call(client_address(self.request)),
                SIGN_INS_BY_NAME.count_call(username.casefold()),
            ]
        except TooMany as refusal:
            raise ValidationError(f"{refusal.message} A sign-in link works at any time.") from None
        cleaned = super().clean()
        for counter in counters:
            uncount_call(counter)
        return cleaned

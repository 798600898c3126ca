"""Makes every form act once. Sending the same values with the same `once` token again gets the first reply."""

import hashlib
import json

from django.contrib.messages.storage.cookie import CookieStorage
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django.utils.crypto import salted_hmac

from agents.actor import Actor, actor_of
from agents.forms.action import targets_of
from agents.forms.base import SUCCEEDED, fingerprint
from agents.models import IdempotentReply
from paperclip.lib.db.locking import session_lock
from paperclip.lib.middleware import GetResponse
from paperclip.secrets.encryption import cipher

# A browser may renew these between two sendings of the same values.
NOT_VALUES = ("csrfmiddlewaretoken", "ticket", "seen-", "warned")
# This cookie tells drafts.js which form has been saved.
DONE_COOKIE = "form_done"


def key_of(request: HttpRequest) -> bytes:
    values = {name: sent for name, sent in request.POST.lists() if not name.startswith(NOT_VALUES)}
    values["target"] = [str(pk) for pk in targets_of(request.POST)]
    for name in request.FILES:
        for file in request.FILES.getlist(name):
            values.setdefault(name, []).append(hashlib.file_digest(file.file, "sha256").hexdigest())  # type: ignore[call-overload]
            file.seek(0)
    sent = json.dumps([request.user.pk, request.path, values], sort_keys=True)
    return salted_hmac(__name__, sent, algorithm="sha256").digest()


def roles_of(request: HttpRequest) -> str:
    """The roles are read again, because the form may have made a company."""
    return fingerprint(sorted((Actor(actor_of(request).user).roles or {}).items()))


def packed(response: HttpResponse, key: bytes, roles: str) -> bytes:
    """Encrypt the reply, which may show a secret. The key is not stored: only the same form can make it again."""
    messages = response.cookies.get(CookieStorage.cookie_name)
    reply = [roles, response.status_code, response.get("Location"), response.text, messages and messages.value]
    return cipher(key).encrypt(json.dumps(reply).encode())


def unpacked(body: bytes, key: bytes, roles: str) -> HttpResponse:
    first_roles, status, location, text, messages = json.loads(cipher(key).decrypt(body))
    if roles != first_roles:
        raise PermissionDenied
    response = HttpResponseRedirect(location, status=status) if location else HttpResponse(text, status=status)
    add_never_cache_headers(response)
    if messages:
        response.set_cookie(CookieStorage.cookie_name, messages, httponly=True, samesite="Lax")
    return response


def answer_repeated_forms(get_response: GetResponse) -> GetResponse:
    def answer(request: HttpRequest, key: bytes, key_hash: str) -> tuple[HttpResponseBase, bool]:
        # The row is stored before the work, so that a server that dies halfway cannot do the work again.
        first, is_new = IdempotentReply.objects.get_or_create(key_hash=key_hash, defaults={"body": b""})
        if not is_new:
            if not first.body:
                return render(request, "409_sent.html", status=409), False
            return unpacked(bytes(first.body), key, roles_of(request)), True
        response = get_response(request)
        succeeded = getattr(request, SUCCEEDED, response.status_code in (302, 303))
        if succeeded and isinstance(response, HttpResponse) and response.status_code < 400:
            first.body = packed(response, key, roles_of(request))
            first.save(update_fields=["body"])
        elif not succeeded or response.streaming:
            first.delete()
        return response, succeeded

    def middleware(request: HttpRequest) -> HttpResponseBase:
        is_form = request.method == "POST" and not request.path_info.startswith("/api/")
        if not (is_form and request.user.is_authenticated and request.POST.get("once", "").isalnum()):
            return get_response(request)
        key = key_of(request)
        key_hash = hashlib.sha256(key).hexdigest()
        with session_lock(key_hash):
            response, succeeded = answer(request, key, key_hash)
        if succeeded and request.POST["once"].isascii():
            response.set_cookie(DONE_COOKIE, request.POST["once"][:64], samesite="Lax")
        return response

    return middleware

"""Turns functions into DRF views.

One declaration gives an endpoint its validation, rendering, paging and OpenAPI entry, so they cannot disagree.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

from django.core.exceptions import ImproperlyConfigured
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.urls import URLResolver, include, path
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from paperclip.lib.db.compiled import without_prepared_statements
from paperclip.lib.rest.lists import Page, apply_filters, take_page
from paperclip.lib.rest.serializers import ApiSerializer, Error, parse, render
from paperclip.lib.text import camel

Handler = TypeVar("Handler", bound=Callable[..., Any])


@dataclass
class Call:
    """The request and its validated input. A handler gets this, followed by the parts of its path."""

    request: Request
    body: dict[str, Any]
    query: dict[str, Any]


@dataclass
class Endpoint:
    call_class: ClassVar[type[Call]] = Call

    method: str
    handler: Callable[..., Any]
    reply: type[ApiSerializer] | None = None
    body: type[ApiSerializer] | None = None
    query: type[ApiSerializer] | None = None
    status: int = 200
    many: bool = False  # The reply is a short list, which is not paged.
    page: int = 0  # The default page size. If it is set, the handler returns a queryset.
    filters: type[Any] | None = None
    # This can group a list before it is paged.
    after_filters: Callable[[Any, QuerySet[Any]], QuerySet[Any]] | None = None
    render_row: Callable[[Any, Any], dict[str, Any]] | None = None  # This renders a row that depends on its reader.
    repeatable: bool = True  # Whether a create honours Idempotency-Key. Turn it off if the reply must not be stored.
    public: bool = False
    parser: type[Any] | None = None
    documented: dict[Any, Any] = field(default_factory=dict)  # replies that `reply` does not describe

    def respond(self, request: Request, **path_parts: Any) -> HttpResponseBase:
        body = parse(self.body, request.data, partial=self.method == "patch") if self.body else {}
        query = parse(self.query, request.query_params) if self.query else {}
        return self.handle(self.call_class(request, body, query), path_parts)

    def handle(self, call: Any, path_parts: dict[str, Any]) -> HttpResponseBase:
        with without_prepared_statements() if self.page or self.filters else nullcontext():
            result = self.handler(call, **path_parts)
            return result if isinstance(result, HttpResponseBase) else self.present(call, result)

    def present(self, call: Call, result: Any) -> Response:
        headers = None
        if self.page:
            assert isinstance(result, QuerySet)
            rows = apply_filters(self.filters, call.request.query_params, result, call.request)
            rows = self.after_filters(call, rows) if self.after_filters else rows
            result, headers = take_page(call.request, rows, self.page)
        if self.page or self.many:
            return Response([self.render(call, row) for row in result], self.status, headers=headers)
        return Response(self.render(call, result), self.status)

    def render(self, call: Call, row: Any) -> dict[str, Any]:
        assert self.reply is not None
        return self.render_row(call, row) if self.render_row else render(self.reply, row)

    def as_method(self) -> Callable[..., Any]:
        def method(view: APIView, request: Request, **path_parts: Any) -> HttpResponseBase:
            return self.respond(request, **path_parts)

        reply = self.reply(many=True) if self.reply and (self.many or self.page) else self.reply
        created = {200: reply} if self.status == 201 else {}  # A repeated Idempotency-Key gets 200.
        responses = {self.status: reply, **created, **self.documented, "4XX": Error}
        document = extend_schema(
            operation_id=camel(self.handler.__name__),
            summary=self.handler.__name__.replace("_", " ").capitalize(),
            description=self.handler.__doc__ or "",
            request=self.body,
            responses=responses,
            parameters=[query for query in (self.query, Page if self.page else None) if query],
            filters=self.filters is not None,
        )
        return document(method)


def view_for(endpoints: list[Endpoint]) -> Callable[..., Any]:
    attributes: dict[str, Any] = {endpoint.method: endpoint.as_method() for endpoint in endpoints}
    for endpoint in endpoints:
        if endpoint.filters:
            rows = endpoint.filters._meta.model._default_manager.none()
            attributes |= {
                "filter_backends": [DjangoFilterBackend],
                "filterset_class": endpoint.filters,
                "queryset": rows,
            }
        if endpoint.public:
            attributes |= {"authentication_classes": [], "permission_classes": []}
        if endpoint.parser:
            attributes["parser_classes"] = [endpoint.parser]
    view: type[APIView] = type(f"{endpoints[0].handler.__name__}_view", (APIView,), attributes)
    return view.as_view()


class Router:
    def __init__(self, endpoint_class: type[Endpoint]) -> None:
        self.endpoint_class = endpoint_class
        self.routes: dict[str, list[Endpoint]] = defaultdict(list)

    def route(self, method: str, route: str, **options: Any) -> Callable[[Handler], Handler]:
        """`options` are the fields of `Endpoint`."""

        def register(handler: Handler) -> Handler:
            endpoint = self.endpoint_class(method, handler, **options)
            if any(other.public != endpoint.public for other in self.routes[route]):
                raise ImproperlyConfigured(f"The methods of {route} share a view, so all or none must be public.")
            self.routes[route].append(endpoint)
            return handler

        return register

    def get(self, route: str, **options: Any) -> Callable[[Handler], Handler]:
        return self.route("get", route, **options)

    def post(self, route: str, **options: Any) -> Callable[[Handler], Handler]:
        return self.route("post", route, **options)

    def patch(self, route: str, **options: Any) -> Callable[[Handler], Handler]:
        return self.route("patch", route, **options)

    def delete(self, route: str, **options: Any) -> Callable[[Handler], Handler]:
        return self.route("delete", route, **options)

    def urls(self) -> list[URLResolver]:
        """Group the routes by first segment, so that resolving tries few patterns. Literal paths come first."""
        groups = defaultdict(list)
        for route in sorted(self.routes, key=lambda route: (route.count("<"), route)):
            first, slash, rest = route.partition("/")
            groups[first + slash if slash else ""].append(path(rest or first, view_for(self.routes[route])))
        return [path(prefix, include(patterns)) for prefix, patterns in groups.items()]

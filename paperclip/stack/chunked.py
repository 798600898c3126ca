"""Request bodies that come in chunks, as Node's and .NET's clients send them. Django reads those as empty."""

import io
import json
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment


def with_chunked_bodies(application: WSGIApplication, limit: int) -> WSGIApplication:
    """Wrap a WSGI application so that it can read chunked bodies.

    Their size is limited, because they are held in memory before the caller is authenticated.
    """
    message = f"A body sent in chunks can be at most {limit // 2**20} MB. Send a larger file with Content-Length."
    refusal = json.dumps({"error": message, "code": "body_too_large", "details": {}}).encode()

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if "HTTP_TRANSFER_ENCODING" in environ:
            body = environ["wsgi.input"].read(limit + 1)
            if len(body) > limit:
                start_response("413 Content Too Large", [("Content-Type", "application/json")])
                return [refusal]
            environ |= {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
        return application(environ, start_response)

    return serve

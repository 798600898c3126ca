import select
from typing import Any

from django.conf import settings
from django.core.signals import request_started
from django.core.wsgi import get_wsgi_application
from django.db import connection

from paperclip.stack.chunked import with_chunked_bodies

application = with_chunked_bodies(get_wsgi_application(), settings.DATA_UPLOAD_MAX_MEMORY_SIZE)


def drop_dead_connection(**details: Any) -> None:
    """Close a connection that PostgreSQL has dropped, as after a restart.

    An idle connection is readable only if the server has closed it, so this needs no query, unlike CONN_HEALTH_CHECKS.
    """
    link = connection.connection
    if link is not None and not link.closed and not connection.in_atomic_block:
        socket = select.poll()
        socket.register(link, select.POLLIN)
        if socket.poll(0):
            connection.close()


request_started.connect(drop_dead_connection)

"""The real server, on a loopback port of its own."""

import threading
from contextlib import contextmanager

from folkways.server.app import create_app, listen, url_of, web_server
from folkways.server.guards import Access
from folkways.server.service import Service


@contextmanager
def served(ws, *models, access=None, **options):
    """Gives the server's URL. Whatever `access` says of its host, it listens on loopback."""
    server = web_server(create_app(Service(ws, models, **options), access or Access()))
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            thread.join()

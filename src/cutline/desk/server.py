"""Serving a desk on this machine's loopback address."""

import os
import secrets
import socket
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

import uvicorn

from cutline.api.given_facts import AnyStyle
from cutline.api.inputs import AnyPath, whole_number
from cutline.api.reviewing.opening import opened
from cutline.api.reviewing.session import Session
from cutline.desk.guard import Guard
from cutline.desk.routes import application
from cutline.support.calling import passed_on
from cutline.support.errors import InputError
from cutline.support.interrupts import stop_requests
from cutline.support.progress import notice

LOOPBACK = "127.0.0.1"


def open_desk(
    folder: AnyPath | None = None,
    *,
    articles: AnyPath | None = None,
    model: AnyPath | None = None,
    style: AnyStyle | None = None,
    device: str | None = None,
    sidecar: bool = False,
    demo: bool = False,
    port: int = 0,
    browser: bool = True,
) -> None:
    """Print the address of a page for reviewing a folder's captions, and serve it until Ctrl-C.

    `demo` opens generated photos in place of a folder. With `port` 0, any free one is taken.
    """
    desk = passed_on(opened, locals())
    with desk as session, serving(session, port) as address, stop_requests("Closing.") as stop:
        print(address, flush=True)
        notice("The desk is open at that address. Edits are saved as you go; Ctrl-C closes it.")
        if browser and _has_a_screen():
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        while not stop.wait(0.2):  # Windows delivers no signal to an endless wait
            pass


@contextmanager
def serving(session: Session, port: int = 0) -> Iterator[str]:
    """Yield the page's address, with its token."""
    with _listening(port) as listener:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        app = Guard(application(session), token, port)
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=5,
        )
        server = uvicorn.Server(config)
        thread = Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        session.background.start()
        try:
            yield f"http://{LOOPBACK}:{port}/?token={token}"
        finally:
            server.should_exit = True
            thread.join()


def _listening(port: int) -> socket.socket:
    if not 0 <= (port := whole_number("port", port)) < 2**16:
        raise InputError(f"--port is {port}. Give one from 1024 to 65535.")
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"--port {port}: {cause}. Give another, or leave it out.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
    return listener


def _has_a_screen() -> bool:
    """Without one, a text browser would take over the terminal."""
    has_display = os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    return sys.stdout.isatty() and (sys.platform in ("darwin", "win32") or bool(has_display))

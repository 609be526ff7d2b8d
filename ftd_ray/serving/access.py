"""Who may ask: this machine alone, or else whoever has the token; and never another web site."""

import hashlib
import hmac
import ipaddress
import os
import re
import socket

from starlette.exceptions import HTTPException
from starlette.requests import Request

from ftd_ray.data import UserError

TOKEN_VARIABLE = "FTD_TOKEN"
COOKIE = "ftd-key"


def key_of(token: bytes) -> str:
    """What a browser's cookie holds in place of the token."""
    return hashlib.sha256(token.strip()).hexdigest()


def token_digest() -> bytes | None:
    """The hash of the token's key, if there is a token. Serve stores it, and it opens nothing."""
    token = os.fsencode(os.environ.get(TOKEN_VARIABLE, "")).strip()
    return _digest(key_of(token)) if token else None


def opens(key: str, digest: bytes) -> bool:
    return hmac.compare_digest(_digest(key), digest)


def check_address(host: str, digest: bytes | None) -> None:
    if digest is None and not _is_loopback(host):
        raise UserError(
            f"listening on {host} lets other machines in, so it needs a bearer token: "
            f"set {TOKEN_VARIABLE}, or listen on 127.0.0.1"
        )


def listen(host: str, port: int) -> socket.socket:
    """A listening socket, if the address is allowed and free."""
    check_address(host, token_digest())
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(f"cannot listen on {host} port {port}: {error.strerror}") from error


def admit(request: Request, digest: bytes | None) -> None:
    """Refuse a request that lacks the token or, where there is none, is not from this machine."""
    if digest is None:
        # The name counts too, since a web site can point its own name at 127.0.0.1.
        name = re.sub(r":\d+$", "", request.headers.get("host", "localhost")).strip("[]")
        if not (request.client and _is_loopback(request.client.host) and _is_loopback(name)):
            raise HTTPException(
                403, f"ask for localhost from the server's machine, or set {TOKEN_VARIABLE} there"
            )
        return
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    bearer = scheme.lower() == "bearer"
    key = key_of(token.encode("latin-1")) if bearer else request.cookies.get(COOKIE, "")
    if not opens(key, digest):
        raise HTTPException(
            401, "send the header Authorization: Bearer <token>", {"WWW-Authenticate": "Bearer"}
        )


def check_site(request: Request) -> None:
    """Refuse what a browser sends for another site's page, but for a link that was followed."""
    headers = request.headers
    if request.method == "GET" and headers.get("sec-fetch-mode", "navigate") == "navigate":
        return
    if site := headers.get("sec-fetch-site"):
        ours = site in ("same-origin", "none")
    else:  # over plain HTTP to another machine, a browser sends only the origin
        ours = "origin" not in headers or headers["origin"].partition("//")[2] == headers.get(
            "host"
        )
    if not ours:
        raise HTTPException(403, "another site's page cannot send requests here")


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"

"""Who may ask: this machine alone, or else whoever has the token."""

import hashlib
import hmac
import ipaddress
import os
import re

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from ftd_ray.data import UserError

TOKEN_VARIABLE = "FTD_TOKEN"


def token_digest() -> bytes | None:
    """Stands in for the token, which thus stays out of Serve's stored state."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    return hashlib.sha256(token.encode()).digest() if token else None


def check_address(host: str | None, digest: bytes | None) -> None:
    if digest is None and not _is_loopback(host or ""):
        raise UserError(
            f"listening on {host} lets other machines in, so it needs a bearer token: "
            f"set {TOKEN_VARIABLE}, or listen on 127.0.0.1"
        )


def admit(headers: Headers, digest: bytes | None) -> None:
    if digest is None:
        # Otherwise a web site could point its own name at 127.0.0.1, and read the answers.
        if not _is_loopback(re.sub(r":\d+$", "", headers.get("host", "localhost")).strip("[]")):
            raise HTTPException(403, f"ask for localhost, or set {TOKEN_VARIABLE} on the server")
        return
    scheme, _, token = headers.get("authorization", "").partition(" ")
    offered = hashlib.sha256(token.strip().encode("latin-1")).digest()
    if scheme.lower() != "bearer" or not hmac.compare_digest(offered, digest):
        raise HTTPException(
            401, "send the header Authorization: Bearer <token>", {"WWW-Authenticate": "Bearer"}
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"

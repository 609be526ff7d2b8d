"""A browser's request as plain data, which a worker can answer with a page."""

from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import Message

from ftd_ray.data import Upload
from ftd_ray.serving.api.bodies import read_body
from ftd_ray.serving.pages import wording

_MOST_FIELDS = 10_000
_KEPT, _MOST_KEPT_BYTES = "kept.", 500_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "style-src 'self' 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= wording.FILTERS


@dataclass(frozen=True)
class Visit:
    path: str
    """The path from the site's root."""
    workbench: bool
    posted: bool
    pairs: tuple[tuple[str, str], ...]
    """The fields of the query or of the posted form."""
    files: dict[str, Upload] = field(default_factory=dict)
    is_foreign: bool = False
    """Whether it followed a link on another site, so that nothing in it may be kept."""

    @classmethod
    def of(cls, request: Request) -> Self:
        """The visit that a request makes, without its body."""
        state, pairs = request.state, tuple(request.query_params.multi_items())
        is_foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        return cls(state.path, state.workbench, request.method == "POST", pairs, {}, is_foreign)

    @property
    def root(self) -> str:
        """The way to the site's root. Every link is relative, so that a proxy may add a prefix."""
        return "../" * (self.path.count("/") - 1) or "./"

    def all(self, name: str) -> list[str]:
        return [value.strip() for key, value in self.pairs if key == name]

    def get(self, name: str, default: Any = "") -> Any:
        return next(reversed(self.all(name)), default)

    def filled(self, options: dict[str, Any]) -> Self:
        """This visit, as if a form with these values had been sent."""
        lists = {name: v if isinstance(v, list) else [v] for name, v in options.items()}
        pairs = (
            (name, f"{v:g}" if type(v) is float else str(v)) for name in lists for v in lists[name]
        )
        return replace(self, pairs=tuple(pairs))

    def kept(self, name: str) -> tuple[str, str] | None:
        """A hidden field that sends a small file again, since a browser empties a file control."""
        file = self.files.get(name)
        if not file or len(file.content) > _MOST_KEPT_BYTES:
            return None
        return _KEPT + name, f"{b64encode(file.content).decode()}:{file.name}"

    def query(self, **changes: str) -> str:
        """This visit's fields as a query string, with some replaced. A download is not repeated."""
        kept = [(name, value) for name, value in self.pairs if name not in (*changes, "download")]
        return "?" + urlencode([*kept, *changes.items()])

    def render(self, template: str, status: int = 200, **context: Any) -> Response:
        html = _TEMPLATES.get_template(template).render(visit=self, status=status, **context)
        return HTMLResponse(html.encode(errors="replace"), status, _HEADERS)

    def redirect(self, path: str) -> Response:
        """Go on to `path`, which counts from the site's root."""
        return RedirectResponse(self.root + quote(path), 303)


async def read_visit(request: Request, most_bytes: int) -> Visit:
    body = await read_body(request, most_bytes)

    async def replay() -> Message:
        return {"type": "http.request", "body": body}

    visit, pairs, files = Visit.of(request), [], {}
    async with Request(request.scope, replay).form(max_fields=_MOST_FIELDS) as form:
        for name, value in form.multi_items():
            if isinstance(value, str):
                pairs.append((name, value))
            elif value.filename:
                files[name] = Upload(value.filename, await value.read())
    for name, value in pairs:
        if name.startswith(_KEPT) and name.removeprefix(_KEPT) not in files:
            content, _, file_name = value.partition(":")
            with suppress(ValueError):
                files[name.removeprefix(_KEPT)] = Upload(file_name, b64decode(content))
    pairs = [pair for pair in pairs if not pair[0].startswith(_KEPT)]
    return replace(visit, pairs=(*visit.pairs, *pairs), files=files)


def attachment(name: str, content: bytes, media_type: str) -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(name, safe='')}"
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})

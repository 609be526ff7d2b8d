"""One run's API and pages, as one application."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Security
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.security import HTTPBearer
from starlette.requests import Request
from starlette.responses import Response

from ftd_ray.serving.api.bodies import MOST_BYTES
from ftd_ray.serving.api.routes import Ask, add_api
from ftd_ray.serving.pages.visit import Visit, read_visit
from ftd_ray.serving.served import Served
from ftd_ray.serving.site import new_app
from ftd_ray.serving.workers import Compute, unless_abandoned

_PAGES = {
    "/": "pages.predict:page",
    "/compare": "pages.compare:page",
    "/new-mix": "pages.advice:design_page",
    "/next-tests": "pages.advice:suggest_page",
    "/table": "pages.upload:page",
    "/report.html": "pages.run:report_file",
    "/figures/{name}": "pages.run:report_file",
    "/tables/{name}": "pages.run:report_file",
}


def run_app(
    served: Served,
    about: dict[str, Any],
    ask: Ask,
    compute: Compute,
    explain: Compute,
    *,
    secured: bool,
) -> FastAPI:
    """`ask` answers the API. `compute` makes the pages, and `explain` their explanations."""
    note = " It learned from simulated data." if about["simulated"] else ""
    app = new_app(
        title=f"ftd-ray: {about['run']}",
        version=version("ftd-ray"),
        description=f"The saved models of one study.{note}",
        servers=[{"url": "."}],
        root_path_in_servers=False,
        dependencies=[Security(HTTPBearer(auto_error=False))] if secured else [],
    )
    add_api(app, about, ask)

    def add_page(path: str, work: str, worker: Compute) -> None:
        async def page(request: Request) -> Response:
            visit = await read_visit(request, MOST_BYTES)
            return await unless_abandoned(request, worker(work, served, visit))

        app.add_route(path, page, ["GET", "POST"], include_in_schema=False)

    for path, work in _PAGES.items():
        add_page(path, work, compute)
    add_page("/drivers", "pages.drivers:part", explain)

    @app.get("/docs", include_in_schema=False)
    async def docs(request: Request) -> Response:
        files = f"{Visit.of(request).root}page"
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title=app.title,
            swagger_js_url=f"{files}/swagger-ui-bundle.js",
            swagger_css_url=f"{files}/swagger-ui.css",
            swagger_favicon_url=f"{files}/icon.svg",
            swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        )

    return app

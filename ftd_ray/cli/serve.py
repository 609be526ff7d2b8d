"""`ftd app` and `ftd serve`."""

import sys
from pathlib import Path

import click

_PORT = click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
_HOST = click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Any other address needs a bearer token in FTD_TOKEN.",
)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@_PORT
@_HOST
@click.option("--open/--no-open", "browse", default=None, help="Open a browser (from a terminal).")
def app(folder: Path, port: int, host: str, browse: bool | None) -> None:
    """Open the workbench in a browser, over the tables and runs in FOLDER."""
    from ftd_ray.serving.workbench.launch import open_workbench

    def ready() -> None:
        click.echo(f"Workbench at {_url(host, port)} for {folder.resolve()}. Ctrl-C stops.")
        if sys.stdout.isatty() if browse is None else browse:
            click.launch(_url(host, port))

    open_workbench(folder, host, port, ready)


@click.command()
@click.argument("run")
@_PORT
@_HOST
@click.option("--min-replicas", type=click.IntRange(1), default=1, show_default=True)
@click.option("--max-replicas", type=click.IntRange(1), default=4, show_default=True)
def serve(run: str, port: int, host: str, **replicas: int) -> None:
    """Answer with a run's models over HTTP, and on web pages."""
    from ftd_ray.serving.app import Arguments
    from ftd_ray.serving.launch import serve_until_stopped

    url = _url(host, port)
    serve_until_stopped(
        Arguments(run=run, **replicas),
        host,
        port,
        ready=lambda: click.echo(f"Serving at {url} (API at {url}/docs). Ctrl-C stops."),
    )


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

import click


@click.command()
@click.argument("run")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Any other address needs a bearer token in FTD_TOKEN.",
)
@click.option("--min-replicas", type=click.IntRange(1), default=1, show_default=True)
@click.option("--max-replicas", type=click.IntRange(1), default=4, show_default=True)
def serve(run: str, port: int, host: str, **replicas: int) -> None:
    """Answer with a run's models over HTTP, and on a web page."""
    from ftd_ray.serving.app import Arguments
    from ftd_ray.serving.launch import serve_until_stopped

    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    serve_until_stopped(
        Arguments(run=run, **replicas),
        host,
        port,
        ready=lambda: click.echo(f"Serving at {url} (API at {url}/docs). Ctrl-C stops."),
    )

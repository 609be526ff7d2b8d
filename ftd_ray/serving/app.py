"""The Serve application: `serve run ftd_ray.serving.app:build run=RUN`."""

from typing import Any

from pydantic import BaseModel, PositiveInt
from ray import serve

from ftd_ray.data import UserError
from ftd_ray.predictor import Predictor
from ftd_ray.serving.access import token_digest
from ftd_ray.serving.api.description import typical_row
from ftd_ray.serving.explainer import MOST_ONGOING, Explainer
from ftd_ray.serving.metrics import Tally
from ftd_ray.serving.replica import Api
from ftd_ray.serving.served import Served

_EVERY: dict[str, Any] = {
    "logging_config": {"enable_access_log": False},
    "max_constructor_retry_count": 2,
    "graceful_shutdown_wait_loop_s": 1,
    "health_check_period_s": 1,
}
_ANSWERING: dict[str, Any] = _EVERY | {
    "ray_actor_options": {"num_cpus": 0.25},
    "max_surge_percent": 100,  # in a swap, the old replicas serve until the new ones are ready
    "graceful_shutdown_timeout_s": 120,
}


class Arguments(BaseModel, frozen=True, extra="forbid"):
    run: str
    """A run folder, by path or object-store URI."""
    min_replicas: PositiveInt = 1
    max_replicas: PositiveInt = 4


def build(args: Arguments) -> serve.Application:
    """A run that cannot answer fails here, before Serve touches the replicas it has."""
    run = Served(_checked(args.run))
    api = serve.deployment(
        serve.ingress()(Api),
        name="api",
        max_ongoing_requests=64,
        max_queued_requests=256,
        autoscaling_config={
            "min_replicas": args.min_replicas,
            "max_replicas": max(args.min_replicas, args.max_replicas),
            "target_ongoing_requests": 40,
            "upscale_delay_s": 10,
            "downscale_delay_s": 300,
        },
        **_ANSWERING,
    )
    explainer = serve.deployment(
        Explainer,
        name="explainer",
        max_ongoing_requests=MOST_ONGOING,
        max_queued_requests=8,
        autoscaling_config={"min_replicas": 1, "max_replicas": 2, "target_ongoing_requests": 2},
        **_ANSWERING,
    )
    tally = serve.deployment(
        Tally, name="metrics", max_ongoing_requests=64, ray_actor_options={"num_cpus": 0}, **_EVERY
    )
    return api.bind(run, token_digest(), explainer.bind(run), tally.bind())


def _checked(run: str) -> str:
    """The run's location as replicas can open it, from whichever folder they start in."""
    try:
        predictor = Predictor(run).preload()
        predictor.predict([typical_row(predictor)])
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"the run is damaged and cannot be served: {error!r}") from error
    return predictor.run.folder.uri

"""Trusting the code that a run's own models need."""

from ftd_ray.data.storage import unpack
from ftd_ray.models import REGISTRY
from ftd_ray.models.own import trust
from ftd_ray.predictor.run import Run


def trust_run(run: Run) -> dict[str, list[str]]:
    """Let this user load the run's own models, and return what each of them will run."""
    own = {model: file for model, file in run.summary.files.items() if model not in REGISTRY}
    return {model: code for model, file in own.items() if (code := trust(run.load(file, unpack)))}

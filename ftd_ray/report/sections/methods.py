"""What the study did, in words that a paper can quote, from the settings that it used."""

from collections import Counter
from collections.abc import Iterator

from ftd_ray.models import REGISTRY
from ftd_ray.predictor import SOURCE_CONTROL, Predictor, Run
from ftd_ray.report.blocks import Block, Paragraph
from ftd_ray.report.wording import count, listed

_PAPERS = {
    "paper-mdl": "doi:10.1038/s41529-025-00684-6",
    "paper-ssa": "doi:10.3390/ma18122856",
}
_KINDS = {"number": "numeric", "category": "categorical", "text": "text"}
_KEPT_WHOLE = {
    "mix": "that kept all readings of a mix in one fold",
    "source": "that kept all rows of a source in one fold",
    "rows": "on rows split at random",
}
_ENCODER_UPDATES = {
    "epoch": "Text encoders used the fast update: gradients are summed over each distinct text and "
    "applied about once an epoch, not after every batch as published.",
    "step": "Text encoders were updated after every batch, as published.",
}


def blocks(predictor: Predictor) -> Iterator[Block]:
    for sentences in (_data, _protocol, _search, _scoring, _software):
        if text := " ".join(sentences(predictor.run)):
            yield Paragraph(text)


def encoder_update(run: Run) -> Iterator[str]:
    if any(REGISTRY[name].needs_text for name in run.summary.params):
        yield _ENCODER_UPDATES[run.manifest.settings["encoder_update"]]


def _data(run: Run) -> Iterator[str]:
    table, spec = run.table, run.table.spec
    kinds = Counter(_KINDS[column.kind] for column in spec.inputs)
    sources = f" from {count(table.identity['source'].nunique(), 'source')}" * bool(spec.source)
    yield (
        f"The {'simulated ' * table.simulated}data held {count(len(table), 'row')} of "
        f"{count(table.identity['mix'].nunique(), 'mix', 'mixes')}{sources}. "
        f"{listed(spec.target_names)} {'was' if len(spec.targets) == 1 else 'were'} predicted "
        f"from {count(len(spec.inputs), 'input')} "
        f"({listed(f'{amount} {kind}' for kind, amount in kinds.items())})."
    )
    if late := [column.name for column in spec.inputs if column.after_test]:
        yield f"These inputs are known only after a test: {listed(late)}."
    yield "Scaling, filling of blanks and vocabularies were learned from training rows only."


def _protocol(run: Run) -> Iterator[str]:
    preset = run.manifest.settings["preset"]
    if preset not in _PAPERS:
        return
    yield f"The models of {_PAPERS[preset]} followed that paper's preprocessing and settings."
    sizes = run.scores.groupby("holdout")["rows"].max()
    if "test" in sizes:
        yield (
            f"Rows were split at random into {sizes['train']:,} for training and "
            f"{sizes['test']:,} for testing."
        )
    if preset == "paper-mdl":
        if label := run.table.spec.label:
            yield f"The split was stratified by {label}, unless a class was too small for that."
        yield "Blank inputs were set to 0, and rows that lacked a target were not trained on."


def _search(run: Run) -> Iterator[str]:
    settings, summary, trials = run.manifest.settings, run.summary, run.trials
    yield f"The models were {listed(summary.params)}."
    most = trials["model"].value_counts().max()
    if most == 1:
        yield "Each was run with one fixed configuration."
    else:
        where = _cross_validation(run, summary.holdout)
        if settings["preset"] == "paper-mdl":
            where = f"{_cross_validation(run, 'rows')} within the training rows"
        yield (
            f"They were tuned in {count(len(trials), 'trial')} (at most {most} for one model): "
            "preset configurations first, then Optuna's tree-structured Parzen estimator, whose "
            f"first trials are random. The search minimised {summary.objective.upper()}, divided "
            f"by each target's standard deviation and averaged over targets, in {where}."
        )
    yield from encoder_update(run)
    if (run.scores["model"] == SOURCE_CONTROL).any():
        yield f"As a control, {SOURCE_CONTROL} is dnn with an indicator for each source."
    states = trials["state"].value_counts()
    endings = {"pruned": "pruned after one fold", "failed": "failed", "timeout": "out of time"}
    if ended := [f"{states[state]} {words}" for state, words in endings.items() if state in states]:
        yield f"Trials that did not finish every fold were not ranked ({listed(ended)})."
    if settings["time_limit"]:
        yield f"The study had a time limit of {settings['time_limit']:g} s."
    yield (
        "The final model (“winner”) is a weighted mean of the models, with non-negative "
        "least-squares weights from their out-of-fold errors, pulled towards equal weights and "
        "averaged over bootstrap resamples; its members were refitted on all rows."
    )
    if summary.knots:
        dips = any(target.quantity == "mass_loss" for target in run.table.spec.targets)
        yield (
            "Predicted damage curves were constrained to start undamaged, to stay within physical "
            f"bounds and never to heal{' (mass loss may first dip below 0)' if dips else ''}."
        )


def _scoring(run: Run) -> Iterator[str]:
    summary, holdout = run.summary, run.summary.holdout
    yield f"Scores are pooled over the predictions of {_cross_validation(run, holdout)}."
    if run.manifest.settings["preset"] == "paper-mdl" and holdout != "rows":
        yield (
            "Each model kept its configuration from the paper's protocol, and the winner's weights "
            "for each fold came from the other folds. The scores for rows split at random come "
            f"from {summary.folds['rows']}-fold cross-validation within the training rows."
        )
    else:
        yield (
            "To correct for selection, the configuration and the weights used for each fold were "
            "chosen on the other folds' predictions."
        )
        for other in [name for name in summary.folds if name != holdout]:
            yield (
                "For comparison, the chosen configurations and weights were also scored, without "
                f"a second search, by {_cross_validation(run, other)}."
            )
    groups = "sources" if holdout == "source" else "mixes"
    yield f"Ranges are the 5th to 95th percentiles over bootstrap resamples of whole {groups}."
    if any(each for intervals in summary.intervals.values() for each in intervals.values()):
        yield "The 90% prediction intervals are conformal, calibrated on the out-of-fold errors."
    if (run.scores["inputs"] == "fewer").any():
        how = "were named in advance"
        if not run.manifest.settings["fewer_inputs"]:
            how = "were chosen by LASSO within each fold's training rows"
        cycles = run.table.spec.cycles
        yield (
            f"The rerun on fewer inputs kept the chosen configuration; its inputs {how}"
            + (f", and always included {cycles}." if cycles else ".")
        )


def _software(run: Run) -> Iterator[str]:
    manifest = run.manifest
    yield (
        f"The study used the preset {manifest.settings['preset']} and seed "
        f"{manifest.settings['seed']}, with "
        f"{listed(f'{name} {version}' for name, version in manifest.versions.items())}. The data's "
        f"SHA-256 fingerprint begins {manifest.fingerprint[:16]}."
    )


def _cross_validation(run: Run, holdout: str) -> str:
    return f"{run.summary.folds[holdout]}-fold cross-validation {_KEPT_WHOLE[holdout]}"

"""Predicting a file of any length into another, a piece at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.data import Finding, UserError, limits, write_table
from ftd_ray.data.files import Upload, fetch
from ftd_ray.data.read.parts import Encoded, can_write_parts, encode, write_parts
from ftd_ray.data.read.pieces import Piece, cut
from ftd_ray.data.remarks import concerns_of, in_words
from ftd_ray.data.storage import Location
from ftd_ray.predictor.predictor import Predictor

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""Calls a picklable function on each item in order, and takes the items only as it needs them."""


@dataclass
class Written:
    """What went into a file of predictions."""

    rows: int = 0
    flagged: int = 0
    findings: list[Finding] = field(default_factory=list)


def predict_file(
    predictor: Predictor,
    table: Location,
    out: Location,
    model: str,
    layout: dict[str, Any],
    mapper: Mapper = map,
) -> Written:
    """Write `table`'s rows to `out` with their predictions: all of them, or no file at all."""
    predictor.members(model)  # refuses a model that the run lacks
    failure, written = None, Written()
    if can_write_parts(out):
        answer = partial(_answer_piece, predictor, model, layout | {"encoding": None}, out)
        pieces = cut(table, layout.get("encoding"))
        try:
            if first := next(pieces, None):
                write_parts(_counted(mapper(answer, chain([first], pieces)), written), out)
                return written
        except UserError as error:
            if written.rows > limits.MOST_ROWS:
                raise
            failure = error  # some layouts and encodings can only be worked out from the whole
    try:
        [outcome] = mapper(partial(_answer_whole, predictor, model, layout), [fetch(table)])
        frame, written = _unless_error(outcome)
    except UserError as error:
        if error.finding.kind != "too-large":
            raise
        advice = "A longer table must be CSV or Parquet, and so must the file to write"
        raise failure or UserError(f"{error.finding.message}. {advice}", kind="too-large") from None
    write_table(frame, out)
    return written


def _counted(outcomes: Iterable[Any], total: Written) -> Iterator[Encoded]:
    """Each piece's answer, while `total` adds them up."""
    found: dict[Any, Finding] = {}
    for encoded, written in map(_unless_error, outcomes):
        total.rows += written.rows
        total.flagged += written.flagged
        for finding in written.findings:
            _note(finding, found)
        if written.rows:
            yield encoded
    total.findings = list(found.values())


def _unless_error(outcome: Any) -> Any:
    """Errors are returned rather than raised, so that they leave another process as they are."""
    if isinstance(outcome, UserError):
        raise outcome
    return outcome


def _note(finding: Finding, found: dict[Any, Finding]) -> None:
    """Keep a finding once. Of those about some rows, keep the first, and say if there are more."""
    key = (finding.kind, finding.column) if finding.rows else finding.message
    earlier = found.setdefault(key, finding)
    if earlier is not finding and earlier.rows:
        message = f"{earlier.message} Later rows have this too."
        found[key] = earlier.model_copy(update={"message": message, "rows": ()})


def _answer_piece(
    predictor: Predictor, model: str, layout: dict[str, Any], out: Location, piece: Piece
) -> tuple[Encoded, Written] | UserError:
    try:
        rows = predictor.read(piece.source, **layout)
    except UserError as error:
        try:
            predictor.read(piece.in_place(), **layout)
        except UserError as placed:
            return placed
        return error
    lines = np.array(piece.lines)[np.array(rows.lines) - 1]
    is_own = (lines >= piece.own.start) & (lines < piece.own.stop)
    findings = rows.findings
    if any(each.rows or each.kind == "footer" for each in findings):
        with suppress(UserError):
            findings = predictor.read(piece.in_place(), **layout).findings
    answer = predictor.answer(rows, model)[is_own]
    own = [each for each in findings if not each.rows or is_own[list(each.rows)].any()]
    return encode(in_words(answer), out), _count(answer, own)


def _answer_whole(
    predictor: Predictor, model: str, layout: dict[str, Any], file: Upload
) -> tuple[pd.DataFrame, Written] | UserError:
    try:
        rows = predictor.read(file, **layout)
    except UserError as error:
        return error
    answer = predictor.answer(rows, model)
    return in_words(answer), _count(answer, list(rows.findings))


def _count(answer: pd.DataFrame, findings: list[Finding]) -> Written:
    return Written(len(answer), sum(map(bool, concerns_of(answer))), findings)

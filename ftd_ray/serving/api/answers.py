"""A request's question put to the library, just as the commands put theirs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pandas as pd
from starlette.responses import Response

from ftd_ray import design, explain
from ftd_ray.data import Finding, Rows, UserError, load_rows
from ftd_ray.data.errors import checked
from ftd_ray.data.remarks import concerns_of, in_words
from ftd_ray.predictor import Predictor
from ftd_ray.serving.api import bodies
from ftd_ray.serving.api.bodies import Cells, Message
from ftd_ray.serving.api.endpoints import ENDPOINTS, Reply
from ftd_ray.serving.api.grades import grade_mixes
from ftd_ray.serving.served import Served


class Answer(NamedTuple):
    """The tables of an answer, with their grades, flags and notes still as values."""

    rows: pd.DataFrame
    findings: Sequence[Finding] = ()
    extra: dict[str, pd.DataFrame] | None = None
    """Further tables, which only JSON can hold."""


def reply(served: Served, path: str, message: Message) -> Reply:
    """The response to a request. This is the work that a worker does."""
    try:
        table, options = question(path, message)
        answer = ANSWERS[path](served, table, options)
    except UserError as error:
        return Reply(bodies.refusal(error))
    flagged = 0 if path == "/grade" else sum(map(bool, concerns_of(answer.rows)))
    if options.format in bodies.WRITERS:
        write, media_type = bodies.WRITERS[options.format]
        headers = {bodies.VERSION_HEADER: served.identity.version}
        return Reply(Response(write(in_words(answer.rows)), 200, headers, media_type), flagged)
    tables = {"rows": answer.rows} | (answer.extra or {})
    content = {name: bodies.records(in_words(frame)) for name, frame in tables.items()}
    return Reply(bodies.answer_response(content, answer.findings, served.identity), flagged)


def question(path: str, message: Message) -> tuple[Any, Any]:
    """A message's table, and its checked options."""
    endpoint = ENDPOINTS[path]
    table, given = message.parse(endpoint.most_rows)
    if table is None and endpoint.rows == "required":
        raise UserError('the body must look like {"rows": [{column: value}]}')
    if table is not None and endpoint.rows == "none":
        raise UserError("this route takes no rows: send its options as JSON")
    return table, checked(endpoint.options, given)


def checked_rows(predictor: Predictor, table: Cells, options: Any) -> Rows:
    predictor.members(options.model)
    return load_rows(table, predictor.spec, options)


def findings_of(predictor: Predictor, rows: Rows) -> list[Finding]:
    return [*predictor.cautions(), *rows.findings]


def _predict(served: Served, table: Cells, options: Any) -> Answer:
    rows = checked_rows(served.predictor, table, options)
    return Answer(served.predictor.answer(rows, options.model), findings_of(served.predictor, rows))


def _explain(served: Served, table: Cells, options: Any) -> Answer:
    rows, extra = checked_rows(served.predictor, table, options), {}
    try:
        extra["tokens"] = explain.tokens(served.predictor, rows.inputs, options.model)
    except UserError as error:
        if error.finding.kind != "no-text-model":
            raise
    values = explain.explain(served.predictor, rows.inputs, options.model, threads=1).frame()
    return Answer(values, findings_of(served.predictor, rows), extra)


def _forecast(served: Served, table: Cells, options: Any) -> Answer:
    found = served.forecaster.in_full(table, **options.given())
    return Answer(found.row_values, found.findings, {"mixes": found.mix_values})


def _grade(served: Served, table: Cells, options: Any) -> Answer:
    return Answer(*grade_mixes(served, table, options))


def _whatif(served: Served, table: Cells, options: Any) -> Answer:
    advice = design.whatif(served.predictor, table, **options.given())
    return Answer(advice.values, advice.findings)


def _design(served: Served, _: None, options: Any) -> Answer:
    advice = design.design(served.predictor, **options.given())
    return Answer(advice.values, advice.findings)


def _suggest(served: Served, table: Cells | None, options: Any) -> Answer:
    advice = design.next_tests(table or served.predictor.run.table, **options.given())
    return Answer(advice.values, advice.findings)


ANSWERS: dict[str, Callable[[Served, Any, Any], Answer]] = {
    "/predict": _predict,
    "/explain": _explain,
    "/forecast": _forecast,
    "/grade": _grade,
    "/whatif": _whatif,
    "/design": _design,
    "/suggest": _suggest,
}

"""From any source of rows to a checked table."""

from collections import defaultdict
from typing import Any

import pandas as pd

from ftd_ray.concrete.quantities import Target
from ftd_ray.data import cells, headers
from ftd_ray.data.errors import Finding, UserError, checked
from ftd_ray.data.infer import screening
from ftd_ray.data.infer.checks import warnings_about
from ftd_ray.data.infer.inputs import describe_input, read_input
from ftd_ray.data.infer.layout import read_columns
from ftd_ray.data.infer.mixes import block_names, fill_blocks, name_mixes
from ftd_ray.data.infer.quantities import describe_target
from ftd_ray.data.infer.roles import IDENTITY, resolve_roles
from ftd_ray.data.options import Roles
from ftd_ray.data.read.reader import Source
from ftd_ray.data.read.sheet import Columns
from ftd_ray.data.simulator import SIMULATED_SOURCE
from ftd_ray.data.spec import Column, TableSpec
from ftd_ray.data.table import Table


def load_table(source: Source, /, roles: Roles | None = None, **given: Any) -> Table:
    """Read a table, work out its columns' roles and check it. Keywords add to `roles`."""
    said = roles.model_dump(include=set(Roles.model_fields)) if roles else {}
    roles = checked(Roles, said | given)
    columns, notes = read_columns(source, roles)
    roles = resolve_roles(columns, roles)

    targets = pd.DataFrame({name: cells.numbers(columns[name], name) for name in roles.target})
    if empty := targets.columns[targets.isna().all()].tolist():
        raise UserError(f"the target {empty[0]!r} has no values")
    identity = _identity(columns, roles, len(targets), notes)
    measured = targets.notna().any(axis=1)
    if not measured.all():
        notes.append(f"Rows left out for want of a target: {(~measured).sum():,}.")
    inputs, described = _inputs(columns, roles, measured, notes)
    outcomes = tuple(_describe(targets[name], columns, inputs, roles) for name in targets)
    inputs, targets, identity = (
        frame[measured].reset_index(drop=True) for frame in (inputs, targets, identity)
    )

    sources = identity["source"].tolist()
    named = name_mixes(inputs[[]], identity["mix"].tolist(), sources) if roles.mix else []
    leaks = screening.leaking_inputs(inputs, targets, roles, named)
    warnings = [
        f"{name!r} gives a target away: {leaks[name]}." for name in leaks if name in roles.keep
    ]
    for name in [name for name in leaks if name not in roles.keep]:
        notes.append(_left_out([name], leaks[name]))
        del described[name], inputs[name]
    if roles.cycles and any(named) and not roles.use_after_test:
        design, cycles = inputs.drop(columns=roles.cycles), inputs[roles.cycles].to_numpy()
        for name in screening.measured_in_test(design, cycles, named):
            if name not in (*roles.keep, *roles.input):
                notes.append(_left_out([name], "it changes during a test, so a new mix lacks it"))
                del described[name], inputs[name]
    if not described:
        raise UserError(" ".join(["no column is left to predict from.", *notes]))
    spec = TableSpec(
        inputs=tuple(described.values()),
        targets=outcomes,
        exposure=roles.cycles and ("age" if headers.meaning(roles.cycles) == "age" else "cycles"),
        **{role: getattr(roles, role) for role in ("cycles", *IDENTITY)},
    )
    design = inputs[spec.design_names]
    if roles.cycles:
        warnings += screening.check_mixes(design, inputs[roles.cycles].to_numpy(), named, roles)
    identity["mix"] = name_mixes(design, identity["mix"].tolist(), sources)

    warnings += warnings_about(Table(spec, inputs, targets, identity))
    findings = [Finding(level="note", message=note) for note in notes]
    findings += [Finding(level="warning", message=warning) for warning in warnings]
    return Table(spec, inputs, targets, identity, tuple(findings), _is_simulated(source, columns))


def _identity(columns: Columns, roles: Roles, rows: int, notes: list[str]) -> pd.DataFrame:
    identity = {role: block_names(columns, getattr(roles, role), rows) for role in IDENTITY}
    for role, names in identity.items():
        name = getattr(roles, role)
        if name and (count := cells.strings(columns[name]).count("") - names.count("")):
            notes.append(f"Blank cells of {name!r} that take the name above them: {count:,}.")
    return pd.DataFrame(identity)


def _inputs(
    columns: Columns, roles: Roles, measured: pd.Series, notes: list[str]
) -> tuple[pd.DataFrame, dict[str, Column]]:
    """Every row of the inputs, and their description from the `measured` rows."""
    names = _input_names(columns, roles, notes)
    design = [name for name in names if name != roles.cycles]
    filled = fill_blocks(columns, design, roles.mix) if roles.cycles else {}
    if filled:
        notes.append(f"Each mix's first row gives {headers.listed(filled)} to the rows below it.")
    values, described, constant = {}, {}, []
    for name in names:
        column = filled.get(name, columns[name])
        kind, read = read_input(name, column, roles)
        used = pd.Series(read)[measured]
        distinct = used[used != ""].nunique()
        if not distinct:
            notes.append(f"Left out {name!r}: it is empty.")
            continue
        unit = cells.unit_of(column, name, headers.split_unit(name)[1]) if kind == "number" else ""
        after_test = screening.is_after_test(name, roles)
        values[name] = read
        described[name] = describe_input(name, kind, used.to_numpy(), unit, after_test)
        constant += [name] * (distinct == 1 and not described[name].has_blanks)
    if constant:
        notes.append(
            f"The same in every row, so nothing is learnt from: {headers.listed(constant)}."
        )
    return pd.DataFrame(values, index=measured.index), described


def _input_names(columns: Columns, roles: Roles, notes: list[str]) -> list[str]:
    other_roles = {*roles.target, *roles.ignore, *(getattr(roles, role) for role in IDENTITY)}
    asked_for = {*roles.input, *roles.keep, *roles.text, *roles.category, *roles.after_test}
    names, after_test, left_out = [], [], defaultdict(list)
    for name, column in columns.items():
        if name == roles.cycles:
            names.append(name)
        elif name in other_roles or (roles.input and name not in asked_for):
            continue
        elif screening.is_after_test(name, roles) and not roles.use_after_test:
            after_test.append(name)
        elif name not in asked_for and (reason := screening.bookkeeping(name, column)):
            left_out[reason].append(name)
        else:
            names.append(name)
    notes += [_left_out(found, reason) for reason, found in left_out.items()]
    if after_test:
        notes.append(
            f"Left out {headers.listed(after_test)}: known only after a test, so a new mix would "
            "lack them. --use-after-test trains on them."
        )
    return names


def _left_out(names: list[str], reason: str) -> str:
    return f"Left out {headers.listed(names)}: {reason}. --keep makes it an input."


def _describe(values: pd.Series, columns: Columns, inputs: pd.DataFrame, roles: Roles) -> Target:
    name = str(values.name)
    unit = cells.unit_of(columns[name], name, headers.split_unit(name)[1])
    cycles = inputs[roles.cycles].to_numpy() if roles.cycles else None
    by_age = headers.meaning(roles.cycles or "") == "age"
    return describe_target(name, values.to_numpy(), cycles, unit, by_age=by_age)


def _is_simulated(source: Source, columns: Columns) -> bool:
    if isinstance(source, pd.DataFrame) and source.attrs.get("simulated"):
        return True
    names = (cell for header in headers.find(columns, "source") for cell in columns[header])
    return any(str(name).startswith(SIMULATED_SOURCE) for name in names)

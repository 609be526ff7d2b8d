"""What the user's formulas mean for the roles of the columns that they make and use."""

from ftd_ray.concrete.quantities import FORMS
from ftd_ray.data import headers
from ftd_ray.data.defined import changes_from, counted_once, fact_columns
from ftd_ray.data.infer.draft import Draft
from ftd_ray.data.spec import depending


def describe_defined(draft: Draft) -> None:
    for definition in draft.sheet.definitions:
        name = definition.name
        draft.columns[name] = counted_once(draft.columns[name], definition, draft.columns)
        counts_cycles = headers.meaning(name) == "cycles" or name == draft.one("cycles")
        for part in definition.parts:
            source = changes_from(part, draft.columns)
            spent = {part, source} if source or counts_cycles else set()
            for each in (column for column in draft.undecided() if column in spent):
                draft.update(
                    each, role="ignored", quantity=None, evidence=f"{name!r} is worked out from it"
                )
                draft.given.add(each)


def work_out_again(draft: Draft) -> None:
    """Bring each defined column up to date, where its parts have been blanked or filled down."""
    for definition in draft.sheet.definitions:
        columns = [name for name in definition.parts if name in draft.cells]
        if all(draft.cells[name] is draft.sheet.columns[name] for name in columns):
            continue
        facts = fact_columns(draft.sheet, draft.names("mix"))
        values = {name: own for name, (_, own) in facts.items()}
        values |= {name: draft.measured(name)[0] for name in columns}
        draft.replace_cells(definition.name, definition.evaluate(values).tolist())


def leave_out_leaks(draft: Draft) -> None:
    """Leave out what a defined result is made of, and any formula that is made of a result."""
    for definition in reversed(draft.sheet.definitions):
        if not _is_result(draft, definition.name):
            continue
        for name in set(definition.parts) & {*draft.undecided(), *draft.named("target")}:
            column = draft.columns[name]
            if not (name in draft.given or column.ingredient or column.proportion):
                draft.update(name, quantity=None)
                draft.leave_out(name, f"{definition.name!r} is worked out from it")
    results = [name for name in draft.columns if _is_result(draft, name)]
    leaks = depending(draft.sheet.definitions, results)
    for name in draft.undecided():
        if name in leaks and not _is_result(draft, name):
            draft.leave_out(name, "it is worked out from a result, which a new mix lacks")


def _is_result(draft: Draft, name: str) -> bool:
    column = draft.columns[name]
    is_read = column.quantity in FORMS and column.quantity not in ("strength", "length")
    return column.role in ("target", "reading") or is_read

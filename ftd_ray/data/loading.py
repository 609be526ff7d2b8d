"""From any source of rows to a checked table."""

from typing import Any

import numpy as np
import pandas as pd

from ftd_ray.data import cells, headers
from ftd_ray.data.mixes import block_names, name_mixes
from ftd_ray.data.options import Roles
from ftd_ray.data.reader import Source, read_columns
from ftd_ray.data.schema import Column, Schema, Target
from ftd_ray.data.simulator import SIMULATED_SOURCE
from ftd_ray.data.table import Table


def load_table(source: Source, roles: Roles | None = None, **given: Any) -> Table:
    roles = Roles(**((roles.model_dump(include=set(Roles.model_fields)) if roles else {}) | given))
    columns = {k: v for k, v in read_columns(source, roles).items() if k not in roles.ignore}
    first = lambda key: next(iter(headers.find(columns, key)), None)
    cycles = roles.cycles or first("cycles") or first("age")
    named = {key: getattr(roles, key) or first(key) for key in ("mix", "source", "label")}
    known = ("modulus", "damage", "mass_loss", "strength_loss")
    names = (
        roles.target
        or [c for c in columns if headers.meaning(c) in known]
        or headers.find(columns, "strength")
    )
    targets = pd.DataFrame({n: cells.numbers(columns[n], n) for n in names})
    specs = tuple(
        Target(
            name=n,
            unit=headers.split_unit(n)[1],
            quantity=headers.meaning(n) if headers.meaning(n) in known else None,
            whole=100 if "%" in n else 1,
        )
        for n in names
    )
    data, inputs = {}, []
    for name, column in columns.items():
        after = headers.meaning(name) == "after_test" or name in roles.after_test
        if (
            name in names
            or name in named.values()
            or name == "fold"
            or (after and not roles.use_after_test)
        ):
            continue
        if all(cells.number(c) is not None for c in column):
            data[name] = v = cells.numbers(column, name)
            inputs.append(
                Column(
                    name=name,
                    kind="number",
                    unit=headers.split_unit(name)[1],
                    low=np.nanmin(v),
                    high=np.nanmax(v),
                    has_blanks=bool(np.isnan(v).any()),
                    after_test=after,
                )
            )
        else:
            data[name] = t = cells.categories(column)
            levels = tuple(x for x in pd.Series(t).value_counts().index if x)
            text = name in roles.text or np.mean([len(x.split()) for x in levels]) > 2
            inputs.append(
                Column(
                    name=name,
                    kind="text" if text else "category",
                    levels=levels,
                    has_blanks="" in t,
                    after_test=after,
                )
            )
    frame = pd.DataFrame(data)
    identity = {key: block_names(columns, name, len(frame)) for key, name in named.items()}
    identity["mix"] = name_mixes(
        frame.drop(columns=cycles or []), identity["mix"], identity["source"]
    )
    schema = Schema(inputs=tuple(inputs), targets=specs, cycles=cycles, **named)
    return Table(
        schema,
        frame,
        targets,
        pd.DataFrame(identity),
        (),
        identity["source"][0].startswith(SIMULATED_SOURCE),
    )

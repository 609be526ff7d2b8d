"""Commands whose flags are the fields of options models."""

import pkgutil
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

import click

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo


class ModelCommand(click.Command):
    """A command with a flag for each field of its `models`, besides those that it declares.

    The models are named as "module:Class" within the package, and imported only for this command,
    so that `ftd --help` loads no library. The `rare` fields, or those that a rare model declares,
    are accepted but left out of the help. Those in `without` are not accepted at all.
    """

    def __init__(
        self,
        *arguments: Any,
        models: Collection[str],
        rare: Collection[str] = (),
        without: Collection[str] = (),
        **settings: Any,
    ) -> None:
        super().__init__(*arguments, **settings)
        self._models, self._rare, self._without = models, set(rare), set(without)

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *self._flags]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The command's own options, and then a section for each model."""
        options = (each for each in self.get_params(ctx) if isinstance(each, click.Option))
        for heading, flags in groupby(options, lambda flag: self._flags.get(flag, "Options")):
            if lines := list(filter(None, (flag.get_help_record(ctx) for flag in flags))):
                with formatter.section(heading):
                    formatter.write_dl(lines)

    @cached_property
    def _flags(self) -> dict[click.Parameter, str]:
        """Each generated flag, with the heading of its section."""
        flags: dict[click.Parameter, str] = {}
        taken = {parameter.name for parameter in self.params}
        for reference in self._models:
            model = pkgutil.resolve_name(f"ftd_ray.{reference}")
            for owner, name in _declared(model):
                if name not in taken and self._without.isdisjoint([name, owner.__name__]):
                    is_rare = not self._rare.isdisjoint([name, owner.__name__])
                    heading = str(owner.__doc__).partition("\n")[0].rstrip(".")
                    flags[_flag(name, model.model_fields[name], is_rare)] = heading
                taken.add(name)
        return flags


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user typed."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


def _declared(model: Any) -> Iterator[tuple[type, str]]:
    """Each field of a model, with the class that declares it: the most specific classes first."""
    for owner in model.__mro__:
        for name in getattr(owner, "model_fields", ()):
            if not any(name in getattr(base, "model_fields", ()) for base in owner.__bases__):
                yield owner, name


def _flag(name: str, field: "FieldInfo", hidden: bool) -> click.Option:
    """The flag only collects what is typed. The model checks it and supplies the default."""
    from ftd_ray.data.options import Placeholder

    flag, words = "--" + name.replace("_", "-"), field.description or ""
    kinds = list(_leaves(field.annotation))
    if kinds == [bool]:
        switch = f"{flag}/--no-{flag[2:]}" if field.default else flag
        return click.Option([switch], is_flag=True, default=None, help=words, hidden=hidden)
    is_repeatable = get_origin(field.annotation) in (tuple, dict)
    if is_repeatable:
        words += " Repeatable."
    elif field.default is not None and not field.is_required():
        words += f"  [default: {field.default}]"
    metavar = next((each.text for each in field.metadata if isinstance(each, Placeholder)), None)
    kind: Any = str
    if kinds in ([int], [float]):
        kind, metavar = kinds[0], metavar or "N"
    elif all(isinstance(each, str) for each in kinds):
        kind = click.Choice(kinds)
    return click.Option(
        [flag], type=kind, multiple=is_repeatable, metavar=metavar, help=words, hidden=hidden
    )


def _leaves(annotation: Any) -> Iterator[Any]:
    """The types and literal values that an annotation allows, without None."""
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    elif get_origin(annotation) is Annotated:
        yield from _leaves(get_args(annotation)[0])
    elif parts := get_args(annotation):
        for part in parts:
            yield from _leaves(part)
    elif annotation not in (type(None), ...):
        yield annotation

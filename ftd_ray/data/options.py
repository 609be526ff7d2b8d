"""What a user can say about a table, in flags, a study file or Python."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator

Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]


class Layout(BaseModel, frozen=True, extra="forbid"):
    """Where the cells are in a file and how they are spelt. What is not given is worked out."""

    sheet: str | None = None


class Roles(Layout, frozen=True):
    """What the columns mean. What is not given is taken from the headers."""

    target: Names = ()
    cycles: str | None = None
    mix: str | None = None
    source: str | None = None
    label: str | None = None
    text: Names = ()
    after_test: Names = ()
    ignore: Names = ()
    use_after_test: bool = False

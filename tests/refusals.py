"""Tests name a refusal by its kind, which is stable, and leave its wording free to improve."""

from contextlib import contextmanager

import pytest

from ftd_ray import UserError


@contextmanager
def refused(kind, **fields):
    """Expect a `UserError` whose finding has this kind, and these other fields."""
    with pytest.raises(UserError) as caught:
        yield caught
    finding = caught.value.finding
    expected = {"kind": kind} | fields
    assert {name: getattr(finding, name) for name in expected} == expected, finding.message

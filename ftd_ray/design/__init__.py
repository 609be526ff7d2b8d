"""Which mix to make, how mixes compare, and which to test next. Nothing here needs Ray."""

from ftd_ray.design.advice import Advice
from ftd_ray.design.comparison import whatif
from ftd_ray.design.options import DesignOptions, SuggestOptions, WhatIfOptions
from ftd_ray.design.search import design
from ftd_ray.design.suggestions import next_tests, suggest

__all__ = [
    "Advice",
    "DesignOptions",
    "SuggestOptions",
    "WhatIfOptions",
    "design",
    "next_tests",
    "suggest",
    "whatif",
]

from .advice import Advice
from .comparison import whatif
from .options import DesignOptions, SuggestOptions, WhatIfOptions
from .search import design
from .suggest.suggestions import next_tests

__all__ = [
    "Advice",
    "DesignOptions",
    "SuggestOptions",
    "WhatIfOptions",
    "design",
    "next_tests",
    "whatif",
]

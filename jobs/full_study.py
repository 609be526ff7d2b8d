#!/usr/bin/env python
"""A study as a Ray job. It takes the arguments of `ftd study`; with none, it runs the demo."""

import sys

from ftd_ray.cli import main

if __name__ == "__main__":
    main(["study", *sys.argv[1:]] if sys.argv[1:] else ["demo"], prog_name="ftd")

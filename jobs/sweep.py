#!/usr/bin/env python
"""A sweep as a Ray job. It takes the arguments of `ftd sweep`."""

import sys

from ftd_ray.cli import main

if __name__ == "__main__":
    main(["sweep", *sys.argv[1:]], prog_name="ftd")

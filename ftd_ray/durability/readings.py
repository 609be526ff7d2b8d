"""Until serving has moved to `load_readings`."""

from ftd_ray.concrete.quantities import FORMS

STANDARD_FORMS = tuple(FORMS)

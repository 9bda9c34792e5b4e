"""`NO_BAND` is imported from `crossings`."""

from farpam_core.signals._kernels import NO_BAND as NO_BAND

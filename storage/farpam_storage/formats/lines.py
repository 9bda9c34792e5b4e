"""The former name of `parts.InputPart`."""

from farpam_storage.formats.parts import InputPart as Part

__all__ = ["Part"]

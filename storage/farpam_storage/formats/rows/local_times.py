"""`is_zone` is in `zone_names`."""

from farpam_storage.formats.rows.zone_names import is_zone

__all__ = ["is_zone"]

"""The former place of store/forgotten.py."""

from farpam_storage.store.forgotten import Forgotten

__all__ = ["Forgotten"]

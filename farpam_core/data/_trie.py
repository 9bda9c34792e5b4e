"""Another name for `_tree.Trie`."""

from farpam_core.data._tree import Trie as Trie

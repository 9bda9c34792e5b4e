from farpam_core.data._tree cimport ROOT, Nodes, Trie, child, path_to

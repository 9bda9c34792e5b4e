"""Patterns ranked by how far they exceed chance."""

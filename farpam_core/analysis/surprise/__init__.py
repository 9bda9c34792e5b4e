"""Patterns ranked by how far they exceed chance.

ranking    scores the patterns, and folds near-copies into rows
_ranking   its kernel
links      which pairs of labels come together more often than by chance
subjects   which labels are about the same thing
"""

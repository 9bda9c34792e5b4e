"""The patterns that tell two groups of records apart.

groups       splits the records into a group and the others
comparison   mines both, and tests each pattern for a difference
"""

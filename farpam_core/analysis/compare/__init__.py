"""The patterns that tell two groups of records apart."""

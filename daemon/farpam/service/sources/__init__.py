"""The ways in which rows reach the store."""

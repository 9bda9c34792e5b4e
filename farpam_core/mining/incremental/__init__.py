"""Keeping a result up to date as events come and go."""

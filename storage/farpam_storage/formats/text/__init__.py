"""Formats that are text: delimited, JSON and sequences."""

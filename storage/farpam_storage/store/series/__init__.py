"""Sensor readings, and the events that are derived from them."""

"""Writing patterns, events and small tables, for people and for programs."""

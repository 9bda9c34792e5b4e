"""The commands that are no questions. Each module is named after one, and holds it as `command`."""

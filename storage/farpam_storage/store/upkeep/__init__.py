"""Retention, forgetting and backups."""

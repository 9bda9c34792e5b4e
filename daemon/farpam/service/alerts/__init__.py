"""Alerts: what the daemon watches for, stores and sends on. Imports nothing heavy.

The transaction that stores an event also stores a *check* for each alert that the event may bear on. One
thread for each alert works through its checks, and replaces them by any alerts in one transaction. Another
thread sends the alerts. So a crash at any point loses nothing, and nothing is raised twice.

    settings   what every `[alerts.NAME]` table has, whatever its kind
    alert      the base class of the kinds
    kinds/     one file for each kind of alert
    parsing    parses a table into an alert of the right kind
    monitors/  how the kinds watch the store
    service    the daemon's part, which keeps one runner for each alert
    runner     the two threads of one alert
    renaming   which stored state belongs to which table
    delivery   when to post which alert, and when a backlog is a problem
    webhook    one post
"""

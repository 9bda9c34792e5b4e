"""Alerts: what the daemon watches for, stores and sends on. Imports nothing heavy.

The transaction that stores an event also stores a *check* for each alert that the event may bear on. One
thread works through the checks, and replaces them by any alerts in one transaction. A limit, a silence or a
rate needs no check, as it is judged in the transaction of its rows. Deliveries are stored with their alerts,
and made by a thread for each receiver. So a crash at any point loses nothing, and nothing is raised twice.

    settings    what every `[alerts.NAME]` table has, whatever its kind
    alert       the base classes of the kinds
    kinds/      one file for each kind of alert
    bounds      a limit, as it is written
    parsing     parses a table into an alert of the right kind
    monitors/   how the kinds watch the store
    episodes    folds what they find into alerts that fire, repeat and are resolved
    wording     what people read of an alert
    service     the daemon's part
    renaming    which stored state belongs to which table
    looking     the thread on which the monitors look
    sending     the threads that deliver
    steps       what those threads share
    delivery    when to make which delivery, and when a backlog is a problem
    receivers/  one try at each kind of receiver
    doubts      alerts that name what was never seen, or can never fire
    names       what has been seen
    trying      what `farpam check` finds out
    replay/     what the alerts would have done
"""

"""The demo: a simulated plant whose alarms go to the real daemon."""

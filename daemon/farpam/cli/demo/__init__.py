"""The demo: a simulated plant whose alarms and readings go to the real daemon.

plant      makes up the alarm log
sensors    makes up the readings
workspace  the scratch folder, and the daemon that runs in it
display    feeds the log to the daemon, and shows what it finds
"""

"""Conditions: the events of a signal that has no levels. docs/signals.md explains the method.

    detect    runs the detectors of many series over their readings
    _kernels  the detector: one step for each reading, made of the parts in the .pxi files

A *detector* is all that is remembered of one series, in a fixed number of bytes. It takes the readings in
order of time and never looks ahead, so going on from a stored one gives exactly what one batch would.
"""

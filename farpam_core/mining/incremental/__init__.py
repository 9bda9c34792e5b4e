"""Keeping a result up to date as events come and go.

miner      holds events and gives results, from the border's counts when it can and by a search otherwise
border     pattern counts that follow changed records, and know when they may have missed a pattern
changes    sorts the changed records into short ones, which are recounted whole, and long ones
blocks     recounts only the blocks of time in which a long record has changed
history    a set of events that can say which records have changed, with the kernel `_history`
horizon    keeps a history to the events within a horizon
"""

"""What the alerts would have done. Their monitors run over history, and raise alerts in a store in memory.

histories  the history in a store, or in files
running    runs one alert
scoring    sets alerts against incidents
tables     the answers
"""

"""What comes before or after the onsets of some labels.

    spans      finds the onsets, and makes records of their spans and of control spans
    contrast   the result of mining the spans, which `around.py` does in the folder above

A *target* is an event that `before` or `after` names. It is an onset if it ends a quiet time. An *anchor* is
the time from which a span is measured: an onset, or the time that stands in for one in a control.
"""

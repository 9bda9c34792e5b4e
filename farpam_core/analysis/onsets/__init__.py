"""What comes before or after the onsets of some labels.

spans      finds the onsets, and makes records of their spans and of control spans
mine       mines the spans, and tests each pattern against the controls
contrast   the result of that
"""

"""What comes before or after the onsets of some labels."""

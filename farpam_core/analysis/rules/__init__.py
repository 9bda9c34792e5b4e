"""Rules: what follows what."""

"""Negatives, objectives and the one fit loop."""

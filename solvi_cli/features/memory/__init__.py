"""A memory of corrected cases: its file, and the nearest of them for a new input."""

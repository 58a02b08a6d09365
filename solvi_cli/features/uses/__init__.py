"""Another spec as a part: run once, or for each item of a list."""

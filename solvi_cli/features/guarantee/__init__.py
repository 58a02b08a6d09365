"""A promise about the answers that a question gives alone."""

"""Facts that a model writes."""

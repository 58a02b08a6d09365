"""Questions that a model answers with probabilities."""

"""Facts, checks and questions that are plain functions."""

"""Input files as a stream of rows."""

"""Votes among candidates."""

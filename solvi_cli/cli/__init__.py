"""A module for each command: read the flags, call the library, render."""

"""Many draws of one prompt, reduced to one result."""

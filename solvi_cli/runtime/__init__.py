"""A loaded spec at work. Every way in decides through it."""

"""Finding the cheapest spec that can be shown to be as good as a reference."""

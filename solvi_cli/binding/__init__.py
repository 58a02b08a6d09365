"""From what a spec names (dotted paths, expressions, templates, types) to callables."""

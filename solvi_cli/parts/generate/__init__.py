"""Facts that a model writes."""

from solvi_cli.parts.generate.generator import Draw, Drawing, Generator, add_generator

__all__ = ["Draw", "Drawing", "Generator", "add_generator"]

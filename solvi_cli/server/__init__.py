"""A spec behind HTTP or MCP. These modules need the `serve` extra."""

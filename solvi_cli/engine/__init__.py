"""The catalog of parts, its plan and the walk that answers a row. No YAML, HTTP or terminal."""

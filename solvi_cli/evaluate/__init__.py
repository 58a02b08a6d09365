"""How a spec does on labelled rows."""

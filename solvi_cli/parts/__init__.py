"""Each kind of spec entry, compiled to ordinary parts of the catalog."""

"""Each kind of section that a spec can have, in a folder of its own."""

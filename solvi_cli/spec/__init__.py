"""From a YAML file to a linked catalog."""

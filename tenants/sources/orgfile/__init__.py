"""The organisation as a YAML file: exporting it, and applying it."""

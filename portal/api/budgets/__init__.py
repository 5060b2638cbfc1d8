"""Calls about grants and rates."""

# Names for the schema's enums, each with the dotted path of its choices. Settings read it, so import nothing here.
ENUMS: dict[str, str] = {}

"""Block-style YAML from plain values. PyYAML takes half a minute over the exports of 10,000 tenants."""

import re
from functools import lru_cache
from typing import Any

import yaml

_PLAIN = re.compile(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z_][\w./-]*|\d+(m|[kKMGTPE]i?)", re.ASCII)
_SIMPLE = re.compile(r"[\w./*-]*", re.ASCII)


@lru_cache(maxsize=4096, typed=True)
def _scalar(value: str | bool | float) -> str:
    if not isinstance(value, str):
        return str(value).lower()
    if _PLAIN.fullmatch(value):
        return value
    if _SIMPLE.fullmatch(value):
        return f'"{value}"'
    return yaml.safe_dump(value, default_style='"', width=2**30).strip()


def _add(lines: list[str], mapping: dict[str, Any], lead: str, indent: str) -> None:
    for key, value in mapping.items():
        head, lead, kind = f"{lead}{_scalar(key)}:", indent, type(value)
        if kind is not dict and kind is not list:
            lines.append(f"{head} {_scalar(value)}")
        elif not value:
            lines.append(f"{head} {value}")
        elif kind is dict:
            lines.append(head)
            _add(lines, value, indent + "  ", indent + "  ")
        else:
            lines.append(head)
            for item in value:
                if type(item) is dict and item:
                    _add(lines, item, indent + "- ", indent + "  ")
                else:
                    lines.append(f"{indent}- {item if item == {} else _scalar(item)}")


def written(mapping: dict[str, Any]) -> str:
    """Lists hold mappings or scalars, never lists."""
    lines: list[str] = []
    _add(lines, mapping, "", "")
    return "\n".join(lines) + "\n"

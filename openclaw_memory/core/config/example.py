"""Writes config.example.toml from the settings themselves, so that it cannot go stale."""

import json
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from openclaw_memory.core.config.base import ConfigTable
from openclaw_memory.core.config.loading import section_in
from openclaw_memory.core.config.settings import Settings

_INTRODUCTION = """\
## Every setting of openclaw_memory. None is required.
## Values shown are the defaults; lines that begin with one # are examples of what is off.
## Pass the file with --config or Memory(config=), or save it as <workspace>/.openclaw/memory.toml.
"""
_AGENTS = """
## Any setting can be given per agent, over the top-level ones.
# [agents.scout]
# enabled = false
# workspace = "~/.openclaw/workspace-scout"
"""


def example() -> str:
    return "\n".join([_INTRODUCTION, *_table(Settings, "", off=False), _AGENTS])


def _table(section: type[ConfigTable], path: str, off: bool) -> Iterator[str]:
    tables = []
    for name, field in section.model_fields.items():
        if inner := section_in(field.annotation):
            tables.append((f"{path}{name}", inner, field))
        elif path or name != "workspace":
            yield from _setting(field.alias or name, field, off)
    for name, inner, field in tables:
        absent = off or field.default in (None, ())
        header = f"[[{name}]]" if get_origin(field.annotation) is tuple else f"[{name}]"
        yield from ("", *_comment(inner.__doc__), "# " * absent + header)
        yield from _table(inner, f"{name}.", absent)


def _setting(key: str, field: FieldInfo, off: bool) -> Iterator[str]:
    if not field.description:
        raise ValueError(f"the setting {key} needs a description")
    value = None if field.is_required() else field.get_default(call_default_factory=True)
    if value is None or (not value and field.examples):
        if not field.examples:
            raise ValueError(f"the setting {key} has no default, so it needs an example")
        value, off = field.examples[0], True
    yield from _comment(field.description)
    yield f"{'# ' * off}{key} = {_toml(to_jsonable_python(value))}"


def _comment(text: str | None) -> list[str]:
    words = " ".join((text or "").split())
    return textwrap.wrap(words, 100, initial_indent="## ", subsequent_indent="## ")


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)


if __name__ == "__main__":
    print(example(), end="")

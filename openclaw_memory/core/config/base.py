"""What every table of the config has in common."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict


class ConfigTable(BaseModel):
    """A table of the config. Each field's description becomes its comment in the example file."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def _address(value: str) -> str:
    platform, _, id = value.partition(":")
    if value != "*" and not (platform and id):
        raise ValueError(f'{value!r} must be written platform:id, as in "telegram:42"')
    return value


Address = Annotated[str, AfterValidator(_address)]
"""A person or room as `platform:id`. Where the setting allows it, `*` matches any text."""

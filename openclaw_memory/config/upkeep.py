"""Settings for the heartbeat, its jobs and the model that they may use."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, Any, Literal

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field

from openclaw_memory.config.base import Section

_INTERVAL = re.compile(r"([1-9][0-9]{0,4})([smhdw])")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def next_run(schedule: str, after: datetime, zone: tzinfo) -> datetime | None:
    """The first time past `after` that a schedule names; None if it is off."""
    if schedule == "off":
        return None
    if interval := _INTERVAL.fullmatch(schedule):
        return after.astimezone(UTC) + timedelta(**{_UNITS[interval[2]]: int(interval[1])})
    # In the hour that a clock change repeats, cron may name the first pass, which is over.
    times = (time.astimezone(UTC) for time in CronSim(schedule, after.astimezone(zone)))
    return next((time for time in times if time > after), None)


def _schedule(value: str) -> str:
    try:
        next_run(value, datetime(2026, 1, 1, tzinfo=UTC), UTC)
    except CronSimError as error:
        raise ValueError(
            f'{value!r} must be an interval ("6h"), a cron expression ("0 3 * * sun") or "off"'
        ) from error
    return value


Schedule = Annotated[str, AfterValidator(_schedule)]


class HeartbeatSettings(Section):
    """When upkeep runs. A schedule is an interval ("90m", "6h", "7d"), cron, or "off"."""

    enabled: bool = Field(True, description="Off: heartbeats skip this agent.")
    compress: Schedule = Field("6h", description="Summarise into Warm, and compact the links.")


class SignalSettings(Section):
    """Reminders and notices for the host to deliver."""


class LlmSettings(Section):
    """An optional model for upkeep. Without this table, rules do the work."""

    provider: Literal["ollama", "openai"] = Field(
        "ollama", description='"openai" is any OpenAI-compatible server, such as LM Studio.'
    )
    url: str = Field(
        "http://127.0.0.1:11434", pattern=r"^https?://[^/\s]\S*$", description="Its base URL."
    )
    model: str = Field(min_length=1, description="The model's name.", examples=["qwen3:4b"])
    api_key_env: str | None = Field(
        None,
        description="The environment variable that holds the key, if the server wants one.",
        examples=["OPENAI_API_KEY"],
    )
    timeout: float = Field(120, gt=0, description="Seconds to wait for an answer, in all.")
    max_calls: int = Field(40, ge=0, description="Calls in one run of a job. Rules do the rest.")
    options: dict[str, Any] = Field(
        {},
        description="Sent with each call. Ollama reloads a model whose num_ctx or num_thread "
        "differ from the last call's, so give those that your bot uses.",
        examples=[{"num_ctx": 8192}],
    )

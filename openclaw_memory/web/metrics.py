"""`GET /metrics`, for Prometheus. No label names a person, a room or a session."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from math import inf
from typing import Any

from aiohttp import hdrs, web
from cachetools import TTLCache
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from openclaw_memory.core.errors import Unavailable
from openclaw_memory.memory import Memory
from openclaw_memory.operator import Operator, Traffic
from openclaw_memory.web.access import add_routes

_PREFIX = "openclaw_memory_"
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, inf)
_SIZES_KEPT, _WEIGH_SECONDS = 1000, 300
"""Weighing a store visits each of its files, which is too much for every scrape."""
_GAUGES = {
    "store_up": "1 if the store could be read for this scrape.",
    "queued_messages": "Messages that wait for the journal.",
    "stored_messages": "Messages from people and the bot.",
    "store_bytes": "The size of the journal's files and the views.",
    "embedding_coverage_ratio": "The share of messages that the current model has embedded.",
    "self_test_score_ratio": "The share of questions that the last self-test passed.",
}


def add_metrics(app: web.Application, memory: Memory) -> None:
    """Serve `/metrics` from a registry of this service's own."""
    collector, registry = _Collector(memory), CollectorRegistry()
    registry.register(collector)
    ProcessCollector(registry=registry)

    async def metrics(request: web.Request) -> web.Response:
        await collector.refresh()
        encode, content_type = choose_encoder(request.headers.get(hdrs.ACCEPT, ""))
        return web.Response(body=encode(registry), headers={hdrs.CONTENT_TYPE: content_type})

    add_routes(app, [web.get("/metrics", metrics)], opened_by="token")


@dataclass
class _Reading:
    """What takes I/O to learn about an agent."""

    traffic: Traffic
    gauges: dict[str, float] = field(default_factory=dict)
    jobs: dict[str, Mapping[str, Any]] = field(default_factory=dict)


class _Collector(Collector):
    def __init__(self, memory: Memory) -> None:
        self._operator = Operator(memory)
        self._readings: list[_Reading] = []
        self._sizes: TTLCache[str, int] = TTLCache(_SIZES_KEPT, _WEIGH_SECONDS)

    async def refresh(self) -> None:
        """Read the stores as they are. A scrape never waits for the queue or opens an agent."""
        self._readings = [await self._read(traffic) for traffic in self._operator.opened()]

    def collect(self) -> Iterator[Metric]:
        agents = [reading.traffic for reading in self._readings]
        yield from _traffic(agents)
        yield _latency(agents)
        faults = CounterMetricFamily(
            _PREFIX + "faults", "Faults that were absorbed instead of raised.", labels=["where"]
        )
        for where, count in self._operator.guard.failures.items():
            faults.add_metric([where], count)
        yield faults
        for name, meaning in _GAUGES.items():
            gauge = GaugeMetricFamily(_PREFIX + name, meaning, labels=["agent"])
            for reading in self._readings:
                if name in reading.gauges:
                    gauge.add_metric([reading.traffic.agent], reading.gauges[name])
            yield gauge
        yield from _jobs(self._readings)

    async def _read(self, traffic: Traffic) -> _Reading:
        reading = _Reading(traffic, {"store_up": 1, "queued_messages": traffic.queued})
        try:
            if (size := self._sizes.get(name := traffic.agent)) is None:
                size = self._sizes[name] = await self._operator.size(name)
            messages, coverage = await self._operator.stored(name)
            reading.gauges |= {"store_bytes": size, "stored_messages": messages}
            if coverage is not None:
                reading.gauges["embedding_coverage_ratio"] = coverage
            status = await self._operator.jobs(name)
        except Unavailable:
            reading.gauges["store_up"] = 0
            return reading
        reading.jobs = {job["name"]: job["last"] for job in status["jobs"] if job["last"]}
        if status["self_test"]:
            reading.gauges["self_test_score_ratio"] = status["self_test"][-1]["score"]
        return reading


def _traffic(agents: Iterable[Traffic]) -> list[Metric]:
    def counter(name: str, meaning: str, *labels: str) -> CounterMetricFamily:
        return CounterMetricFamily(_PREFIX + name, meaning, labels=["agent", *labels])

    recorded = counter("recorded_messages", "Messages written to the journal.")
    dropped = counter("dropped_messages", "Messages that should have been stored.", "reason")
    skipped = counter("skipped_messages", "Messages left out on purpose.", "reason")
    degraded = counter("degraded_contexts", "Contexts cut short by the deadline or a fault.")
    for agent, stats, _ in agents:
        recorded.add_metric([agent], stats.counts["recorded"])
        degraded.add_metric([agent], stats.counts["degraded"])
        # `increase` misses the first value of a series, so the usual reasons start at zero.
        drops = dict.fromkeys(("queue_full", "too_long", "unwritable"), 0) | stats.dropped
        for family, reasons in ((dropped, drops), (skipped, stats.skipped.copy())):
            for reason, count in reasons.items():
                family.add_metric([agent, reason], count)
    return [recorded, dropped, skipped, degraded]


def _latency(agents: Iterable[Traffic]) -> Metric:
    family = HistogramMetricFamily(
        _PREFIX + "context_seconds", "The time taken to put a context together.", labels=["agent"]
    )
    for agent, stats, _ in agents:
        times = stats.latencies.copy().items()
        buckets = [
            (floatToGoString(bound), sum(count for seconds, count in times if seconds <= bound))  # type: ignore[no-untyped-call]
            for bound in _BUCKETS
        ]
        family.add_metric([agent], buckets, sum(seconds * count for seconds, count in times))
    return family


def _jobs(readings: Iterable[_Reading]) -> list[Metric]:
    labels = ["agent", "name"]  # Not `job`, which Prometheus sets itself.
    ran = GaugeMetricFamily(
        _PREFIX + "job_last_run_timestamp_seconds", "When an upkeep job last ran.", labels=labels
    )
    failed = GaugeMetricFamily(_PREFIX + "job_failed", "1 if its last run failed.", labels=labels)
    for reading in readings:
        for name, report in reading.jobs.items():
            values = [reading.traffic.agent, name]
            ran.add_metric(values, datetime.fromisoformat(report["at"]).timestamp())
            failed.add_metric(values, report["status"] == "failed")
    return [ran, failed]

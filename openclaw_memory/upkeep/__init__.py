"""The schedule and its jobs, which `upkeep` wires together.

- Running: `scheduler`, `run`, `state` and `cursors`.
- Jobs: `consolidate`, `compress`, `synthesise`, `maintain` (with `retention`), `archive`,
  `selftest` and `bootstrap`.
- What jobs share: `reading`, `handwritten`, `themes`, and `distil`.
"""

"""One erasure, from request to report.

`requests` has `choosing` put what was named into a `plan`, to which `tracing` adds its `echoes`.
`erasing` carries the plan out, and `report` says what went and what is left, as do `leftovers`.
"""

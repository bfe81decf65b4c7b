"""One erasure, from what was asked to the report of what went and what stays."""

"""The trust and correction gates: whether a claim is new, a repeat, or replaces an earlier one.

The `fold` places each claim among the facts of its `speaker`, by its `meaning` and by what it gives
the value of (`slots`).
"""

"""The trust and correction gates: whether a claim is new, a repeat, or replaces an earlier one.

A `book` places each claim, by its `meaning` and by the slot that it fills (`slots`).
"""

"""The write gate: which parts of a message will matter later. It needs no model.

`reading` splits a message into clauses with the `cues`, and asks the `grammar` for the `shape` of
each. The shapes are listed in `first_person` and `other_subjects`, and built from `word_classes`.
`self_description` catches what they miss, and `deadlines` reads when something is due.
"""

from openclaw_memory.facts.gate.reading import MAX_FACT_CHARS, classify, findings

__all__ = ["MAX_FACT_CHARS", "classify", "findings"]

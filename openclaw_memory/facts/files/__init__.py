"""Facts and notes as files that people read and edit.

`pages` lays them out, `hand_edits` reads what a person changed, and `sync` does both in turn.
"""

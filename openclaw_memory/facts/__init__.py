"""Facts: what the bot knows, as opposed to what was said.

The way of one statement, all of which `knowledge` wires together:

1. `consent` says whether its speaker may be remembered, and `gate` finds the claims in it.
   Tools, commands and jobs write through `editing` and `notes` instead.
2. `trust` folds the journalled claims of one person or room into facts.
   `snapshots` keeps them up to date.
3. `selection` picks facts for a prompt, and `files` draws them as files.

`adoption` turns a hand-written MEMORY.md into facts. `roles` says whose facts wait for a librarian.
"""

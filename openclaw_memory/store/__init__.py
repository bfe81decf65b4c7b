"""memory.db, and the one mechanism by which every view follows the journal."""

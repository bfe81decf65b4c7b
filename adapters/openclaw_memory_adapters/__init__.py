"""Chat platforms, hosts and exports, translated onto the public API of `openclaw_memory`.

Only what a module lists in its `__all__` is public. A module with none is internal.
"""

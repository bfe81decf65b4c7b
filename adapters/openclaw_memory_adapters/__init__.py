"""Chat platforms, hosts and exports, translated onto the public API of `openclaw_memory`."""

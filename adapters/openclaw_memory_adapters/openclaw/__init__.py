"""The OpenClaw plugin, with what installs it and what checks it."""

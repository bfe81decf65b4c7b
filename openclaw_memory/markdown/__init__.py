"""Boot files, and the Markdown that people read and edit."""

"""`python -m openclaw_memory` is the `openclaw-memory` command."""

from openclaw_memory.cli import main

if __name__ == "__main__":
    main(prog_name="openclaw-memory")

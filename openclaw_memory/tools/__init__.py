"""What agents and people ask of memory by name: tools, chat commands and forgetting."""

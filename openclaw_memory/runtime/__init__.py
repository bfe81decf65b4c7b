"""The agents of a workspace, each with its parts wired together."""

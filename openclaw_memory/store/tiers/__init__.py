"""The per-session files: Flash, Warm, their keyword index, and the links between sessions."""

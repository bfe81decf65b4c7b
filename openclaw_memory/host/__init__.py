"""What a host does between chats: it delivers signals, and keeps track of its own checks."""

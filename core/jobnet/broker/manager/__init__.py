"""What only the leading manager does in the broker. Its writes go through a fenced `Commit`."""

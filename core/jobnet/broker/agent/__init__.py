"""What only an agent does in the broker, all of it on its own host's keys."""

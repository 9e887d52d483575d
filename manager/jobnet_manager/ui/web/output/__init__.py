"""A job's output for its page, which asks for one excerpt at a time. No request holds more than a few pieces."""

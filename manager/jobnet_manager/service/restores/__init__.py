"""Noticing that the broker has lost writes, and mending its runs from what the hosts know."""

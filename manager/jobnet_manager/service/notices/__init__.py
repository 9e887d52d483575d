"""Notices. The manager words them and stores them; a worker process of its own delivers them."""

"""A prediction from `jobnet simulate`, for the terminal, as JSON and as a page."""

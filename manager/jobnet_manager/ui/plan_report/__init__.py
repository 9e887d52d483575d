"""A `DatePlan` for the terminal and as a page. Both take their words from `wording`."""

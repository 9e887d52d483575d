"""A model of jobnet's protocol, and the searches that SPIN makes of it. See docs/model.md."""

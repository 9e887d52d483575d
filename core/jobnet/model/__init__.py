"""jobnet's rules and records. Nothing here does I/O."""

"""What the broker stores, one file for each kind, with the reads and the writes that need no leader."""

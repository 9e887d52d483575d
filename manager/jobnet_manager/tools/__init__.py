"""What needs no running cluster: the simulator, the JP1 importer, and clusters made on this machine."""

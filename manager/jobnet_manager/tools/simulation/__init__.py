"""Predicting a batch: the manager's engine and the admission model, driven by a virtual clock."""

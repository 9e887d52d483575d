"""Predicting a batch: the manager's engine and the admission model, driven by a virtual clock.

A `Scenario` says what to simulate. A `Playback` is the `VirtualCluster` that plays it, with a `VirtualAgent` for each
host and `Durations` for how long jobs take. `predict` draws a `Prediction` from one or more playbacks, and `findings`
puts that into sentences. `overflows` is the part of `jobnet check` that needs the engine.
"""

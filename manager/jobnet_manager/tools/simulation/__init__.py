"""Predicting a batch: the manager's engine and the admission model, driven by a virtual clock.

A `Scenario` says what to simulate. A `Playback` plays it to its end, with a `VirtualAgent` for each host and with
`Durations` for how long jobs take. `predict` draws a `Prediction` from one or more playbacks, and `findings` puts that
into sentences. `overflows` is the part of `jobnet check` that needs the engine.
"""

"""Whole clusters on this machine: throwaway ones for `try` and `demo`, and lasting ones for `up`."""

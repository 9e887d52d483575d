"""Whole clusters on this machine: throwaway ones for `try` and `demo`, and persistent ones for `up`."""

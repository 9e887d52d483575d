"""Runs' ids: short enough to type, and with a letter first so that nothing takes one for a number."""

import secrets

LETTERS = "abcdefghjkmnpqrstuvwxyz"
CHARACTERS = LETTERS + "23456789"


def new_run_id() -> str:
    return secrets.choice(LETTERS) + "".join(secrets.choice(CHARACTERS) for _ in range(9))

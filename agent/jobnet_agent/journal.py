"""The former path of `state.journal`."""

from jobnet_agent.state import journal


class Journal(journal.Journal):
    result = journal.Journal.end_of

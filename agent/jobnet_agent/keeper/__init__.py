"""The keeper: a small process, started by the agent, that journals, spawns and reaps.

The keeper is the jobs' parent, so it sees their true exit codes. When its agent goes it starts nothing more,
lets the next agent's keeper have the lock, and stays until its last job has ended.
"""

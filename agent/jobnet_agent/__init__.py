"""The agent: the program that serves one host name, admits its jobs and runs them.

service/  The agent's process: its loop, threads and signals. Gives the rules their sockets, journal and clock.
rules/    What the agent decides: reconciling, admitting, heartbeats and stops.
keeper/   A second process, which journals each start, then spawns, kills and reaps.
link/     The messages between those two processes, and the socket that carries them.
state/    The state folder: its journal, its locks and its migrations.
jp1/      JP1's commands for starting, stopping and configuring agents.
"""

"""What an agent decides, apart from its sockets, journal, threads and clock.

The service passes those in, so a test can drive the rules in one process and set the time itself.
"""

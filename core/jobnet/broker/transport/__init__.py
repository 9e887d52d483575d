"""How a call reaches Redis: addresses, connections, scripts and outages. Nothing here knows of runs or hosts."""

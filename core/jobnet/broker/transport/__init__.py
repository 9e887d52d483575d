"""How a call reaches Redis: addresses, connections, sentinels, scripts and outages. None knows of runs or hosts."""

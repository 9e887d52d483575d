import os
import socket
import sys
from pathlib import Path

from jobnet_agent.keeper.keeper import Keeper
from jobnet_agent.state.folder import StateFolder

# The link arrives as standard input, which no job inherits.
_link = socket.socket(fileno=os.dup(0))
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
Keeper(StateFolder(Path(sys.argv[1])), _link, int(sys.argv[2]) or None, throwaway="--throwaway" in sys.argv[3:]).run()

"""What people see and type: the command line, the terminal and the web page. It reaches a cluster by the client."""

"""From JP1/AJS3 unit definitions to jobnet files. What would only be approximated is marked, never guessed."""

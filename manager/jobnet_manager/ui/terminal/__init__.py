"""What the commands show. Users' text reaches the terminal only through `printable`, and never as markup."""

"""What a host keeps on its disk, in the state folder that its agents and their keepers share."""

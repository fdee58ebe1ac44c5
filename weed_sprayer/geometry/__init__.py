"""Where things are: the rig, each lens, and the ground that it sees."""

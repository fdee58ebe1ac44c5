"""From weeds on the ground to valve times."""

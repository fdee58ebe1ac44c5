"""What is known of the ground: plants, crop, and what has been seen and dosed."""

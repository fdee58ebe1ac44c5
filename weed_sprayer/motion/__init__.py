"""Where the vehicle was, and will be."""

"""weedctl teach: frames chosen from a drive, clicks from a page or a file, and the model that they make."""

"""Where not to spray: the field's boundary and no-spray zones, held against satellite fixes."""

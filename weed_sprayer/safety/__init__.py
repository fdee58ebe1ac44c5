"""Whether the valves may open. No I/O and no clock; whatever says off wins."""

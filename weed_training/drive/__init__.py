"""Judging a detector by its spray: the real sprayer, driven over labelled pictures laid end to end."""

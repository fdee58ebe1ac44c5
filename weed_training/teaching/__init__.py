"""Labels from a few clicks: a large frozen network, a small head on its features, and `plants` for the edges."""

"""Guides: what is expected in a culture, what is usual there, and how that varies."""

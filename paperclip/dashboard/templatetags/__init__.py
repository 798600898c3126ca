"""The dashboard's template tags and filters."""

"""Imports and exports tasks as CSV."""

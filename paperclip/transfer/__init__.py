"""Imports and exports companies as packages, and tasks as CSV."""

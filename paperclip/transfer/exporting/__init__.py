"""Writes a company as a package."""

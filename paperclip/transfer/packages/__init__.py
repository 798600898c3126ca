"""Reads the files of a company package, and parses them into entries."""

"""Confines all that the server launches to a list of files and hosts, and makes sure that it ends with its run."""

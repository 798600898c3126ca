"""The web pages on which the Board follows and directs a company."""

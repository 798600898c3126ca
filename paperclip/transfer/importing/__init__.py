"""Creates a company from a package."""

"""The admin site, which lists the models of every app by subject."""

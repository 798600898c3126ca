"""Companies, agents and their runs, credentials and history, on which the other apps build."""

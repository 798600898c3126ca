#!/usr/bin/env python
"""Django's commands, on the database that `paperclip up` uses."""

from paperclip.cli.manage import main

if __name__ == "__main__":
    main()

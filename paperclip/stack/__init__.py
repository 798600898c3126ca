"""The processes behind Paperclip: embedded services, the three roles and their supervisor.

The supervisor and the keepers stay small because nothing that they import loads Django.
"""

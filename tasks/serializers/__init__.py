"""The JSON that clients send and receive about tasks."""

"""Seeding loads most of the services, which an ordinary start should not wait for."""

from paperclip.demo.seed import seed_demo

__all__ = ["seed_demo"]

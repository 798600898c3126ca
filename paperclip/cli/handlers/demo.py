"""Seeding loads most of the services, which an ordinary start should not wait for."""

from paperclip.demo.seed import prepare_demo

__all__ = ["prepare_demo"]

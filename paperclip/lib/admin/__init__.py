"""Cells, filters and paginators for any admin list."""

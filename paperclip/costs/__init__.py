"""Meters, books and reports what runs cost, and enforces budgets as money is spent."""

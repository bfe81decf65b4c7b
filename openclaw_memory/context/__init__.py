"""Budgets and rendering."""

"""Clients for the optional model."""

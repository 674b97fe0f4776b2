"""Fits as tables and equations for a report."""

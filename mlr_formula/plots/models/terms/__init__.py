"""Plots with a panel for each term of a fit."""

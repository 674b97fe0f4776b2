"""Tests and intervals for terms, for pairs of levels, and for functions of the coefficients."""

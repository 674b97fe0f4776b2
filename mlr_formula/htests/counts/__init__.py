"""Tests of proportions, rates and tables of counts."""

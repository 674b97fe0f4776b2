"""The ordinary bootstrap, and its confidence intervals."""

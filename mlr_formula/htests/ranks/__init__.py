"""Tests that use only ranks."""

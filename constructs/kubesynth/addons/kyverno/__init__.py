"""Kyverno, which runs the wait-for policy."""

"""Calico, which enforces network policies."""

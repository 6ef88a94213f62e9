"""Reads Terraform's files without running it, and what `terraform show -json` prints.

What only a plan can know is COMPUTED, alone or inside a text. A mapping with the key COMPUTED may
have more keys.
"""

"""The entries of `addons` and `helm_releases`."""

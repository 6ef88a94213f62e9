"""The EKS cluster, its parts, and log storage."""

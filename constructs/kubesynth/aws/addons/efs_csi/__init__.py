"""The EFS CSI driver."""

"""Reads the variables of the HCL modules, and turns them into a config file's cluster."""

"""The AWS CLI for fork_server.py, with the models read that each run would read again."""

import functools
import importlib
import os
import sys

from awscli import clidriver
from botocore.loaders import JSONFileLoader, Loader

for name in ("assumerole", "cloudfront", "eks", "history", "sso"):
    importlib.import_module(f"awscli.customizations.{name}")

JSONFileLoader.load_file = staticmethod(functools.cache(JSONFileLoader().load_file))
_loader = clidriver.create_clidriver().session.get_component("data_loader")
_loader.load_data("endpoints")
for name in ("autoscaling", "eks", "sts"):
    _loader.load_service_model(name, "service-2")
    _loader.load_service_model(name, "endpoint-rule-set-1")
Loader.list_available_services = _loader.list_available_services


def main():
    status = clidriver.main()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # Unloading its modules would take as long as the run did.

"""Spares moto the work that it would repeat for each request or account."""

import functools
import json
import re

from moto import backends
from moto.core import responses
from moto.iam import models as iam
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app

from tests.rig.words_in_use import words_in_use


@functools.cache
def moto_application():
    """moto keeps its accounts elsewhere, so one application serves them all."""
    responses.method_names_from_class = functools.cache(responses.method_names_from_class)
    services = list(backends.list_of_moto_modules())
    backends.list_of_moto_modules = lambda: services
    # Each new account copies all of AWS's policies. A misspelt one is still not among them.
    policies = json.loads(iam.aws_managed_policies_data)
    used = (name for name in policies if words_in_use().issuperset(re.findall(r"\w+", name)))
    iam.aws_managed_policies_data = json.dumps({name: policies[name] for name in used})
    return DomainDispatcherApplication(create_backend_app)

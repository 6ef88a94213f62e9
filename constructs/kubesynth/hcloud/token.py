"""The Secret that holds Hetzner's API token. No message here shows the token."""

import os
import re

from kubesynth.catalog.hcloud import Change, Release
from kubesynth.errors import InputError, Problem
from kubesynth.hcloud.options import HcloudCsiOptions
from kubesynth.kubernetes.manifest import Manifest

_TOKEN_LENGTH = 64


def read_token(variable: str, release: Release) -> str:
    # A token read from a file ends in a newline, which the driver would send to the API.
    token = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]+", token):
        message = (
            f"{variable} has white space or a character outside ASCII in it; copy the token again"
            if token
            else f"{variable} is unset or empty; export it with your Hetzner Cloud API token"
        )
        raise InputError([Problem(("token_env",), message)])
    if len(token) != _TOKEN_LENGTH and not release.has(Change.ANY_TOKEN_LENGTH):
        message = (
            f"{variable} has {len(token)} characters, and driver {release.version} starts only "
            f"with {_TOKEN_LENGTH}; copy the token again"
        )
        raise InputError([Problem(("token_env",), message)])
    return token


def token_secret(options: HcloudCsiOptions, token: str) -> Manifest:
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": options.token_secret, "namespace": options.namespace},
        "stringData": {options.secret_key: token},
    }

"""Starting Node.js, and every patch to jsii, cdktf and cdk8s."""

import os

PROVIDER_PREFIX = "cdktf_cdktf_provider_"


def speed_patches_on() -> bool:
    """The one switch for every patch that is there for speed."""
    return os.environ.get("KUBESYNTH_STOCK_IMPORTS", "") in ("", "0")

import itertools

import pytest

from tests.rig.api_proxy import ApiProxy
from tests.rig.kubernetes import Cluster
from tests.rig.maintenance_site import OPERATOR, PAUSER, Site, grant

NUMBERS = itertools.count()


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """OPERATOR has the documented role, and PAUSER has the optional one too."""
    users = (OPERATOR, PAUSER, "lister", "watcher", "nobody", "leaseless", "undeleting")
    folder = tmp_path_factory.mktemp("cluster")
    with Cluster(folder, controllers=True, ready_pods=True, users=users) as cluster:
        grant(cluster, OPERATOR)
        grant(cluster, PAUSER, with_optional=True)
        yield cluster


@pytest.fixture
def site(cluster):
    with ApiProxy(cluster) as proxy:
        site = Site(cluster, proxy, f"shop{next(NUMBERS)}")
        yield site
    cluster.may_start = lambda pod: True
    site.clear()

"""Our rules for instance types, against moto's recordings of EC2."""

from collections import defaultdict

import pytest
from moto.ec2.models.instance_types import INSTANCE_TYPE_OFFERINGS, INSTANCE_TYPES

from kubesynth.catalog.aws import DEFAULT_TYPES, default_types, size_of
from kubesynth.catalog.eks import UNSUPPORTED_ZONE_IDS

OFFERINGS = INSTANCE_TYPE_OFFERINGS["availability-zone-id"]


@pytest.mark.parametrize("region", sorted(OFFERINGS))
def test_the_default_fits_the_region_and_changes_only_where_it_must(region):
    zones = defaultdict(set)
    for offering in OFFERINGS[region]:
        if offering["Location"] not in UNSUPPORTED_ZONE_IDS:
            zones[offering["Location"]].add(offering["InstanceType"])
    anywhere, types = set().union(*zones.values()), default_types(region)
    assert set(types) <= anywhere
    assert all(offered & set(types) for offered in zones.values())
    assert (types == DEFAULT_TYPES) == (set(DEFAULT_TYPES) <= anywhere)


def test_sizes_follow_from_names():
    sizes = {name: size for name in INSTANCE_TYPES if (size := size_of(name))}
    assert len(sizes) > 700
    for name, size in sizes.items():
        facts = INSTANCE_TYPES[name]
        assert size.cpus == facts["VCpuInfo"]["DefaultVCpus"], name
        assert size.memory_gib == pytest.approx(facts["MemoryInfo"]["SizeInMiB"] / 1024), name

from tests.support.option_walk import AGENT, NOT_JUDGED, QUIET, UNSET

PRIVATE = [f"172.16.{third}.0/21" for third in (0, 16, 32, 48, 64)]
PUBLIC = [f"172.16.{third}.0/22" for third in (8, 24, 40, 56, 72)]
SWAPPED = [PUBLIC[1], PUBLIC[0], *PUBLIC[2:]]
A, B, C = (f"subnet-{digit * 17}" for digit in "abc")
IN_USE = "error cluster-subnets, error nat-subnet"
MORE_SUBNETS = "warning cluster-subnets, warning new-nodes, warning fewer-instances"
existing = AGENT.having(vpc_id=f"vpc-{'1' * 17}", private_subnet_ids=[A, B])
per_zone = AGENT.having(nat_gateway_per_zone=True)

STEPS = [
    AGENT.change("cidr", "172.16.0.0/17", f"error replaced, {IN_USE}"),
    AGENT.change("azs", ["us-east-1b", "us-east-1a"], IN_USE, "warning fewer-instances"),
    AGENT.change(
        "nat_gateway_per_zone", True, "warning new-nat-address", "warning fewer-instances"
    ),
    AGENT.change("private_subnets_cidr_blocks", PRIVATE[:4], "error cluster-subnets", MORE_SUBNETS),
    AGENT.change("public_subnets_cidr_blocks", PUBLIC[:4], "warning destroyed", QUIET),
    AGENT.change("public_subnets_cidr_blocks", SWAPPED, "error nat-subnet, warning replaced"),
    per_zone.change("public_subnets_cidr_blocks", SWAPPED, "error nat-subnet"),
    per_zone.change(
        "public_subnets_cidr_blocks", PUBLIC[:4], "warning destroyed, warning replaced", QUIET
    ),
    existing.change("private_subnet_ids", [A, B, C], MORE_SUBNETS, f"{MORE_SUBNETS}, {NOT_JUDGED}"),
    existing.change(
        "vpc_id",
        UNSET,
        "error cluster-subnets, error deletion-protection",
        "error cluster-subnets, error destroyed",
        private_subnet_ids=UNSET,
    ),
]

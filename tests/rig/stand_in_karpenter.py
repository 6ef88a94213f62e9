"""Karpenter's CRDs without their schemas, and our model of its controller, from its docs."""

import collections
import json

from tests.rig.processes import repeating
from tests.support.crds import crd

CLASSES = "/apis/karpenter.k8s.aws/v1/ec2nodeclasses"
POOLS = "/apis/karpenter.sh/v1/nodepools"
CLAIMS = "/apis/karpenter.sh/v1/nodeclaims"
_KINDS = {CLASSES: "EC2NodeClass", POOLS: "NodePool", CLAIMS: "NodeClaim"}
_CONTROLLER = "/apis/apps/v1/namespaces/kube-system/deployments/karpenter"
# Long enough that a destroy which doesn't wait for a drain gets ahead of it.
_STEPS_TO_DRAIN = 10


CRD_TEMPLATES = {
    f"templates/{kind}.yaml": json.dumps(crd("/".join(path.split("/")[2:4]), kind), indent=1)
    for path, kind in _KINDS.items()
}


class Controller:
    """Works only while its pod runs, its role has a policy and the subnets have a way out.

    A pool owns its claims. A claim's finalizer stays until its instance has ended, and a node
    class's until no claim uses it. A pool has no finalizer.
    """

    def __init__(self, cloud):
        self._cloud, self._cluster = cloud, cloud.kubernetes
        self._drained = collections.Counter()

    def running(self):
        return repeating(self._step, every=0.5)

    def launch(self, pool_name):
        """Starts a node of the pool, as a pending pod would make it. Returns the instance's id."""
        pool = self._call("GET", f"{POOLS}/{pool_name}")
        class_name = pool["spec"]["template"]["spec"]["nodeClassRef"]["name"]
        hold = {"metadata": {"finalizers": ["karpenter.k8s.aws/termination"]}}
        spec = self._call("PATCH", f"{CLASSES}/{class_name}", hold)["spec"]
        cluster = self._cloud.releases()["karpenter"].values["settings"]["clusterName"]
        own = {f"kubernetes.io/cluster/{cluster}": "owned", "karpenter.sh/nodepool": pool_name}
        tags = [{"Key": key, "Value": value} for key, value in (spec["tags"] | own).items()]
        ec2 = self._cloud.client("ec2")
        [instance] = ec2.run_instances(
            ImageId="ami-12c6146b",
            MinCount=1,
            MaxCount=1,
            SubnetId=spec["subnetSelectorTerms"][0]["id"],
            SecurityGroupIds=[term["id"] for term in spec["securityGroupSelectorTerms"]],
            IamInstanceProfile={"Name": spec["instanceProfile"]},
            TagSpecifications=[{"ResourceType": "instance", "Tags": tags}],
        )["Instances"]
        owner = {"apiVersion": pool["apiVersion"], "kind": "NodePool", "name": pool_name}
        metadata = {
            "name": instance["InstanceId"],
            "finalizers": ["karpenter.sh/termination"],
            "ownerReferences": [{**owner, "uid": pool["metadata"]["uid"]}],
        }
        claim = {"apiVersion": pool["apiVersion"], "kind": "NodeClaim", "metadata": metadata}
        self._call("POST", CLAIMS, {**claim, "spec": {"nodeClassRef": {"name": class_name}}})
        return instance["InstanceId"]

    def _step(self):
        classes, claims = self._list(CLASSES), self._list(CLAIMS)
        if not any(map(_is_deleted, classes + claims)) or not self._works(classes):
            return
        for name in (claim["metadata"]["name"] for claim in filter(_is_deleted, claims)):
            self._drained[name] += 1
            if self._drained[name] >= _STEPS_TO_DRAIN:
                self._cloud.client("ec2").terminate_instances(InstanceIds=[name])
                self._let_go(CLAIMS, name)
        in_use = {claim["spec"]["nodeClassRef"]["name"] for claim in claims}
        for name in {found["metadata"]["name"] for found in filter(_is_deleted, classes)} - in_use:
            self._let_go(CLASSES, name)

    def _works(self, classes):
        status = self._cluster.request("GET", _CONTROLLER).json()["status"]
        if "readyReplicas" not in status or not self._cloud.eks.has_nodes():
            return False
        account = self._cloud.releases()["karpenter"].values["serviceAccount"]
        associated = self._cloud.eks.associated_role("kube-system", account["name"])
        arn = associated or account["annotations"].get("eks.amazonaws.com/role-arn")
        if arn is None:
            return False
        role = arn.rpartition("/")[2]
        subnets = [found["spec"]["subnetSelectorTerms"][0]["id"] for found in classes]
        policies = self._cloud.client("iam").list_role_policies(RoleName=role)["PolicyNames"]
        return bool(policies) and all(map(self._cloud.default_route, subnets))

    def _let_go(self, path, name):
        self._call("PATCH", f"{path}/{name}", {"metadata": {"finalizers": None}})

    def _list(self, path):
        found = self._cluster.request("GET", path)
        return found.json()["items"] if found.ok else []

    def _call(self, method, path, body=None):
        response = self._cluster.request(method, path, body)
        assert response.ok, response.text
        return response.json()


def _is_deleted(found):
    return "deletionTimestamp" in found["metadata"]

"""What each of a group's machines starts with: its disks, its metadata service and user data."""

import base64
from typing import Any

from kubesynth.addons.secret_variables import with_secret_variables
from kubesynth.aws.cluster.control_plane import ControlPlane
from kubesynth.aws.cluster.eks_options import EksOptions
from kubesynth.aws.cluster.node_group_options import NodeGroup
from kubesynth.aws.cluster.user_data import NodeEgress, listed_texts, user_data
from kubesynth.aws.part import AwsPart
from kubesynth.catalog.aws import node_disks
from kubesynth.core.options import is_token
from kubesynth.terraform.bindings import aws
from kubesynth.terraform.core import Fn, TerraformLocal, Token
from kubesynth.terraform.text import literal


def add_launch_template(
    part: AwsPart,
    suffix: str,
    options: EksOptions,
    *,
    name: str,
    group: NodeGroup,
    egress: NodeEgress,
    control_plane: ControlPlane,
) -> Any:
    texts = with_secret_variables(part, listed_texts(group.user_data))
    if group.ami_id:
        from kubesynth.aws.cluster.own_image import check_image, joining_user_data

        check_image(part, suffix, name, group)
        texts = [joining_user_data(name, group, control_plane), *texts]
    module = aws.launch_template
    disks = [
        module.LaunchTemplateBlockDeviceMappings(
            device_name=device,
            ebs=module.LaunchTemplateBlockDeviceMappingsEbs(
                volume_size=size,
                volume_type="gp3",
                encrypted="true",
                kms_key_id=options.key_for("disks"),
                delete_on_termination="true",
            ),
        )
        for device, size in node_disks(group.ami_family, group.node_disk_size).items()
    ]
    security_groups = None
    if group.security_group_ids:
        # EKS adds the cluster's own only to a template that names none.
        own = [[control_plane.security_group_id], group.security_group_ids]
        security_groups = Token.as_list(Fn.concat(own))
    tags = part.tags({"Name": f"{options.cluster_name}-{name}", **group.tags})
    return part.add(
        module.LaunchTemplate,
        suffix,
        name=part.derived_name(options.cluster_name, f"nodes-{suffix}" if suffix else "nodes"),
        update_default_version=True,
        image_id=group.ami_id,
        key_name=literal(group.ssh_key_name),
        block_device_mappings=disks,
        metadata_options=module.LaunchTemplateMetadataOptions(
            http_endpoint="enabled",
            http_tokens="required",
            # One hop keeps the node's role from pods, and so from the code that deployments run.
            http_put_response_hop_limit=1,
            # If the account turns this on by default, EKS's tags with a slash stop every launch.
            instance_metadata_tags="disabled",
        ),
        user_data=_encoded(part, name, user_data(group.ami_family, texts, egress)),
        vpc_security_group_ids=security_groups,
        tag_specifications=[
            module.LaunchTemplateTagSpecifications(resource_type=kind, tags=tags)
            for kind in ("instance", "volume", "network-interface")
        ],
        tags=part.tags(group.tags),
    )


def _encoded(part: AwsPart, name: str, text: str | None) -> str | None:
    if text is None:
        return None
    if not is_token(text):
        return base64.b64encode(text.encode()).decode()
    # Through a local, since cdktf doesn't escape text that is a function's argument.
    local = part.add(TerraformLocal, f"user_data_of_{name}", expression=literal(text))
    return Fn.base64encode(local.as_string)

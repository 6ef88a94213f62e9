"""The record of each resource type, which `diff` and `adopt` share."""

import re
from typing import Any, Final

from kubesynth.changes.record import HOLDS_NONE, Record
from kubesynth.changes.records import aws_cluster, aws_data, aws_network, others

RECORDS: Final = (
    aws_cluster.RESOURCES | aws_data.RESOURCES | aws_network.RESOURCES | others.RESOURCES
)
_NO_RECORD: Final = Record()
_WITHOUT_DATA: Final = Record(loss=HOLDS_NONE, harmless="description")
# Types without a record whose loss is known to lose no data.
_HOLDING_NONE: Final = re.compile(
    r"aws_(iam_\w+|\w*security_group\w*|\w+_(policy|attachment|association|permission|alias)"
    r"|vpc_(endpoint|peering)\w*|ec2_transit_gateway\w*|network_acl\w*|flow_log|route53_record"
    r"|sns_\w+|a?lb(_\w+)?|cloudwatch_(\w+_alarm|dashboard|log_\w+_filter)|budgets_\w+"
    r"|\w+_(subnet|parameter)_group|autoscaling_schedule|eks_fargate_profile|lambda_function"
    r"|acm_certificate\w*|s3_bucket_(acl|notification|public_access_block|\w+_configuration))"
    r"|google_\w+_iam_\w+|(kubernetes|null|time)_\w+|random_(pet|integer|shuffle|uuid)"
)
# Types that may refer to one of our resources, and leave it as it is.
_STANDING_ALONE: Final = re.compile(
    r"aws_(iam_(role|policy|user|group)|security_group|s3_bucket|sns_topic|sqs_queue|kms_(key|alias)"
    r"|cloudwatch_(\w+_alarm|dashboard|log_group|log_metric_filter)|flow_log|ssm_parameter"
    r"|dynamodb_table|ecr_repository|secretsmanager_secret\w*|db_instance|rds_cluster"
    r"|\w+_subnet_group|route_table|lb_target_group|backup_(plan|selection|vault)|budgets_\w+"
    r"|acm_certificate|cloudwatch_event_(bus|rule)|ebs_volume|ecs_cluster|efs_file_system|key_pair"
    r"|elasticache_(cluster|replication_group)|kinesis_stream|\w+_parameter_group|route53_zone|vpc)"
    r"|google_(compute_address|service_account|storage_bucket)"
    r"|helm_release|terraform_data|(kubernetes(?!\w+_data$)|local|null|random|time|tls)_\w+"
)
# An alarm's action that stops, ends, reboots or recovers an instance has two forms of ARN.
_EC2_ACTION: Final = re.compile(r":automate:|:action/actions/AWS_EC2\.")


def record_of(kind: str) -> Record:
    """The Kubernetes provider has many types under two names, with and without `_v1`."""
    record = RECORDS.get(kind) or RECORDS.get(f"{kind}_v1")
    return record or (_WITHOUT_DATA if _HOLDING_NONE.fullmatch(kind) else _NO_RECORD)


def stands_alone(kind: str) -> bool:
    return bool(_STANDING_ALONE.fullmatch(kind))


def acts_on_instances(kind: str, body: Any) -> bool:
    return kind == "aws_cloudwatch_metric_alarm" and bool(_EC2_ACTION.search(str(body)))


def is_regional(kind: str) -> bool:
    return kind.startswith("aws_") and not kind.startswith("aws_iam_")

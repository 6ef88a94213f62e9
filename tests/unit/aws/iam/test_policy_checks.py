"""moto's validator is the second opinion."""

import json

import pytest
from moto.iam.exceptions import MalformedPolicyDocument
from moto.iam.policy_validation import IAMPolicyDocumentValidator

from tests.support.aws_options import verdicts

READ = {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::b/*"}
TOKEN = "${TfToken[TOKEN.1]}"


def policy(**changes):
    return {"Statement": [{k: v for k, v in (READ | changes).items() if v is not None}]}


def ask_moto(document):
    IAMPolicyDocumentValidator(json.dumps({"Version": "2012-10-17", **document})).validate()


@pytest.mark.parametrize(
    ("document", "place"),
    [
        (policy(Action=["s3:GetObject", "PutObject"]), "Statement[0].Action[1]"),
        (policy(Action="s3::GetObject"), "Statement[0].Action"),
        (policy(Action="s*:GetObject"), "Statement[0].Action"),
        (policy(Action=None, NotAction="iam"), "Statement[0].NotAction"),
        (policy(Action=[]), "Statement[0].Action"),
        (policy(NotAction="iam:*"), "Statement[0].NotAction"),
        (policy(Effect="allow"), "Statement[0].Effect"),
        (policy(Effect=None), "Statement[0].Effect"),
        (policy(Resource=None), "Statement[0].Resource"),
        (policy(Resource=["*", "my-bucket"]), "Statement[0].Resource[1]"),
        (policy(Conditions={}), "Statement[0].Conditions"),
        (policy(Condition={"Bool": "true"}), "Statement[0].Condition.Bool"),
        ({"Statement": [READ | {"Sid": "A"}] * 2}, "Statement[1].Sid"),
        ({"Statement": ["s3:GetObject"]}, "Statement[0]"),
        ({"Statement": READ, "Version": "2024-01-01"}, "Version"),
        ({"Statement": READ, "Name": "x"}, "Name"),
    ],
)
def test_malformed(document, place):
    [found] = verdicts(deployment_policy=document)
    assert found.startswith(f"error: deployment_policy.{place}: ")
    with pytest.raises(MalformedPolicyDocument):
        ask_moto(document)


@pytest.mark.parametrize(
    "document",
    [
        {"Statement": READ, "Version": "2012-10-17", "Id": "a"},
        policy(Action="*", Resource="*", Sid="All1"),
        policy(Action=["execute-api:*", "ec2:Describe?*"], Effect="Deny"),
        policy(Resource=None, NotResource=["arn:aws:iam::*:user/${aws:username}"]),
        policy(
            Condition={"ForAnyValue:StringLikeIfExists": {"a:b": ["c"]}, "Null": {"d:e": "true"}}
        ),
    ],
)
def test_well_formed(document):
    assert verdicts(deployment_policy=document) == []
    ask_moto(document)


@pytest.mark.parametrize(
    ("document", "start"),
    [
        (policy(Principal="*"), "error: deployment_policy.Statement[0].Principal"),
        (policy(Sid="Read logs"), "error: deployment_policy.Statement[0].Sid"),
        ({"Statement": [READ] * 200}, "error: deployment_policy: has 14"),
        (policy(Action="s3:Get Object"), "error: deployment_policy.Statement[0].Action"),
        (policy(Resource="arn:aws:s3:b"), "warning: deployment_policy.Statement[0].Resource"),
        (policy(Resource="arn:aws-cn:s3:::b"), "error: deployment_policy.Statement[0].Resource"),
        (policy(Condition={"Equals": {}}), "error: deployment_policy.Statement[0].Condition"),
        (policy(Resource="arn:aws:s3:::b/\u2013"), "error: deployment_policy: has '\u2013'"),
    ],
)
def test_other_limits(document, start):
    [found] = verdicts(deployment_policy=document)
    assert found.startswith(start)


def test_tokens_are_left_to_terraform():
    statement = dict.fromkeys(["Sid", "Effect", "Action", "Resource", "Condition"], TOKEN)
    assert verdicts(deployment_policy={"Statement": [statement, TOKEN]}) == []


@pytest.mark.parametrize("junk", [1, True, [[]], [None], {"a": None}, [{"a": 1}]])
def test_any_shape_ends_in_an_error(junk):
    documents = [policy(**{key: junk}) for key in ("Effect", "Action", "Resource")]
    for document in [*documents, {"Statement": junk}, {"Statement": READ, "Version": junk}]:
        assert verdicts(deployment_policy=document)[0].startswith("error: ")

"""Bindings that load one at a time work as the stock ones do."""

import importlib
import typing
import zipfile

import cdktf
import pytest

from kubesynth import AwsAgentStack, Project
from kubesynth.output.checking import differences
from kubesynth.terraform.bindings import aws, random
from tests.support import stack_json


def test_a_resource_imported_after_a_synth_works_with_its_nested_blocks():
    project = Project()
    stack = AwsAgentStack(project.terraform, "a", cluster_name="a")
    project.render()
    # Python and npm spell the first differently, and the second is split over several scripts.
    aws.s3_control_bucket.S3ControlBucket(stack, "bucket", bucket="b", outpost_id="o")
    slot = aws.lexv2_models_slot.Lexv2ModelsSlot(
        stack, "slot", bot_id="b", bot_version="1", intent_id="i", locale_id="l", name="n"
    )
    slot.put_timeouts(create="5m")
    assert slot.timeouts.create_input == "5m"
    resources = stack_json(project, "a")["resource"]
    assert resources["aws_s3control_bucket"]["bucket"]["outpost_id"] == "o"
    assert resources["aws_lexv2models_slot"]["slot"]["timeouts"] == {"create": "5m"}


def test_a_resource_still_refuses_a_wrong_or_missing_argument():
    stack = cdktf.TerraformStack(Project().terraform, "s")
    with pytest.raises(TypeError, match="cidr_block"):
        aws.subnet.Subnet(stack, "wrong", vpc_id="vpc-1", cidr_block=1)
    with pytest.raises(AssertionError, match="'vpc_id' is missing"):
        aws.subnet.Subnet(stack, "missing", vpc_id=None)


def test_a_subclass_of_a_struct_sends_the_fields_that_it_computes():
    class Long(random.pet.PetConfig):
        length = 9

    assert "length" in Long().__jsii_name_mapping__


def test_an_asset_is_still_archived_and_written_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "code").mkdir()
    (tmp_path / "code/main.py").write_text("pass")
    project = Project()
    stack = AwsAgentStack(project.terraform, "a", cluster_name="a")
    cdktf.TerraformAsset(stack, "code", path=str(tmp_path / "code"), type=cdktf.AssetType.ARCHIVE)
    project.synth()
    [archive] = tmp_path.glob("cdktf.out/**/*.zip")
    assert zipfile.ZipFile(archive).read("main.py") == b"pass"
    assert differences(project.render(), tmp_path) == []


@pytest.mark.parametrize("resource", ["aws.launch_template", "helm.release", "kubernetes.provider"])
def test_a_bindings_annotations_are_its_type_hints(resource):
    module = importlib.import_module(f"cdktf_cdktf_provider_{resource}")._private
    stubs = [value for name, value in vars(module).items() if name.startswith("_typecheckingstub")]
    assert stubs
    for stub in stubs:
        assert typing.get_type_hints(stub) | {"return": None} == stub.__annotations__

"""What a new process loads, and what it does with its cache."""

import os
import shutil

from tests.support import run_python
from tests.support.runtime import CACHE, PET_APP, printed_json

IMPORTS = """
import sys
import cdktf
import kubesynth
import cdktf_cdktf_provider_aws as aws
import cdktf_cdktf_provider_aws.sns_topic
from cdktf_cdktf_provider_aws import sqs_queue
from cdktf_cdktf_provider_aws.s3_bucket import S3Bucket
from cdktf_cdktf_provider_random import *

stack = cdktf.TerraformStack(kubesynth.Project().terraform, "s")
kinds = aws.kms_key.KmsKey, aws.sns_topic.SnsTopic, sqs_queue.SqsQueue, S3Bucket, pet.Pet
print(*(kind(stack, kind.__name__).terraform_resource_type for kind in kinds))
print("eks_cluster" in dir(aws), hasattr(aws, "no_such_resource"))
print(sum(name.startswith("cdktf_cdktf_provider_aws.") for name in sys.modules) < 20)
"""
LIBRARY = """
import os, jsii
from kubesynth._runtime.calls import Hook, _package

script = b'''
const random = require("@cdktf/provider-random");
const { Integer } = require("@cdktf/provider-random/lib/integer");
exports.Hook = { call(stack) {
  new random.uuid.Uuid(stack, "uuid");
  new Integer(stack, "integer", { min: 1, max: 2 });
} };
'''
tarball = os.environ["JSII_RUNTIME_PACKAGE_CACHE_ROOT"] + "/library.tar"
with open(tarball, "wb") as file:
    file.write(_package("library", script))
jsii.load("library", "1.0.0", tarball)
Hook("library").call(stack)
print(json.dumps([stack.node.find_child(name).result is not None for name in ("uuid", "integer")]))
"""
MANIFESTS_ONLY = """
import sys
from kubesynth import HcloudCsi, KyvernoWaitFor, Project
project = Project()
HcloudCsi(project.cluster("a"), "csi", kubernetes_version="1.35")
KyvernoWaitFor(project.cluster("a"), "wait")
print(len(project.render()), [name for name in sys.modules if name.startswith("cdktf")])
"""


def test_every_usual_import_works_and_loads_only_what_it_names():
    result = run_python("-c", IMPORTS)
    assert result.stdout.splitlines() == [
        "aws_kms_key aws_sns_topic aws_sqs_queue aws_s3_bucket random_pet",
        "True False",
        "True",
    ], result.stderr


def test_a_construct_library_gets_resources_that_python_never_imported(tmp_path):
    assert printed_json(PET_APP + LIBRARY, env={CACHE: str(tmp_path)}) == [True, True]


def test_a_damaged_cache_mends_itself_and_a_sound_one_is_left_alone(tmp_path):
    def run(**env):
        printed_json(PET_APP, env={CACHE: str(tmp_path), **env})

    def files(pattern="*"):
        found = (path for path in tmp_path.rglob(pattern) if path.is_file())
        return [path for path in found if path.name != ".jsii-runtime-package-cache"]

    def inodes():
        # jsii builds its index in the background, and so in any of the first runs.
        return {path: path.stat().st_ino for path in files("*.js") + files("[!.]*.json")}

    run()
    whole = {path: path.read_bytes() for path in files("*.js") + files("pet.json")}
    before = inodes()
    run()
    assert inodes() == before

    for path in files(".jsii.runtime-defs*") + files("pet.json") + files("terraform-stack.js"):
        os.truncate(path, 100)
    run()
    for path in files():
        os.truncate(path, 0)
    run(KUBESYNTH_STOCK_IMPORTS="1")
    for path in files():
        path.unlink()
    shutil.rmtree(next(tmp_path.glob("cdktf/*/*/lib")))
    run()
    assert {path: path.read_bytes() for path in whole} == whole


def test_manifests_alone_never_load_cdktf():
    result = run_python("-c", MANIFESTS_ONLY)
    assert result.stdout == "2 []\n", result.stderr

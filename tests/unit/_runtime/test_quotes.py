"""Our quotes leave a user's own objects as they are."""

import cdk8s
import yaml

from kubesynth import KyvernoWaitFor
from kubesynth.kubernetes.objects import api_object


def test_in_a_plain_app_only_our_objects_get_more_quotes():
    app = cdk8s.App()
    theirs = cdk8s.ApiObject(cdk8s.Chart(app, "theirs"), "map", api_version="v1", kind="ConfigMap")
    theirs.add_json_patch(cdk8s.JsonPatch.add("/data", {"theirs": "0o755"}))
    alone = app.synth_yaml()
    assert "theirs: 0o755" in alone

    ours = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ours"}}
    api_object(KyvernoWaitFor(app, "wait"), {**ours, "data": {"ours": "0o755"}})
    together = app.synth_yaml()
    assert together.startswith(alone)
    assert 'ours: "0o755"' in together
    assert len(list(yaml.safe_load_all(together))) > 2

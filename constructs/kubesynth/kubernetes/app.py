"""The cdk8s side of a Project."""

import cdk8s
from constructs import Construct

from kubesynth.core.file_names import name_problem
from kubesynth.core.tokens import is_token
from kubesynth.errors import InputError, Problem
from kubesynth.kubernetes.manifest import TOKEN_IN_MANIFEST, dump_manifests
from kubesynth.output.files import (
    GITIGNORE,
    IGNORE_SECRETS,
    MANIFEST_DIR,
    SECRET_SUFFIX,
    Output,
    OutputFile,
)


class ManifestApp(cdk8s.App):
    """Holds one scope a cluster, and renders one file a chart."""

    def __init__(self) -> None:
        super().__init__()
        self._clusters: dict[str, Construct] = {}

    def cluster(self, name: str) -> Construct:
        if name not in self._clusters:
            self._clusters[name] = Construct(self, name)
        return self._clusters[name]

    def render(self) -> Output:
        output: Output = {}
        problems = []
        for chart in self.charts:
            place = tuple(chart.node.path.split("/"))
            cluster, name = place[0], "-".join(place[1:])
            path = f"{MANIFEST_DIR}/{cluster}/{name}.k8s.yaml"
            try:
                manifests = chart.to_json()
            except RuntimeError as error:  # How jsii passes on a failed validation or patch.
                raise InputError([Problem(place, str(error).strip())]) from None
            if message := name_problem(name):
                problems.append(Problem(place, message))
            elif path in output:
                problems.append(Problem(place, f"another chart writes {path}; rename one"))
            elif is_token(manifests):
                problems.append(Problem(place, TOKEN_IN_MANIFEST))
            elif manifests:
                output[path] = OutputFile(dump_manifests(manifests), path.endswith(SECRET_SUFFIX))
        if problems:
            raise InputError(problems)
        if any(file.secret for file in output.values()):
            output[f"{MANIFEST_DIR}/{GITIGNORE}"] = IGNORE_SECRETS
        return output

"""The base of our charts."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import cdk8s
from constructs import Construct

from kubesynth.core.component import member_of, scopes_of
from kubesynth.core.links import Checked
from kubesynth.delivery.options import ChartOptions
from kubesynth.errors import InputError
from kubesynth.kubernetes.objects import api_object

if TYPE_CHECKING:
    from kubesynth.delivery.stack import Delivery


class Chart(Checked, cdk8s.Chart):
    """Objects for one cluster, written as YAML or handed to Terraform."""

    delivery: "Delivery | None"

    def __init__(self, scope: Construct, id: str, options: ChartOptions) -> None:
        if options.deliver == "terraform":
            from kubesynth.delivery.stack import Delivery

            # Nobody synthesizes this App, so no YAML is written.
            super().__init__(cdk8s.App(), id)
            self.delivery = Delivery(scope, id, member_of(self), self.to_json)
            return
        if not isinstance(scopes_of(scope)[0], cdk8s.App):
            raise InputError(
                "a chart writes nothing under a cdktf App; use project.cluster(name) or a "
                'cdk8s App as its scope, or set deliver to "terraform"'
            )
        super().__init__(scope, id)
        self.delivery = None

    def add(self, manifest: Mapping[str, Any]) -> cdk8s.ApiObject:
        """Add an object. Objects are applied in the order in which they are added."""
        return api_object(self, manifest, allow_tokens=self.delivery is not None)

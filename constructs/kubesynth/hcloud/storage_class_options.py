"""The options of one StorageClass."""

from collections.abc import Iterator, Mapping
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from kubesynth.core.options import Options, one_of, rule
from kubesynth.errors import Problem
from kubesynth.hcloud.chart_names import CLASS_NAMES, pointers
from kubesynth.kubernetes.names import Annotations, Namespace, ObjectName

DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
FS_TYPE = "csi.storage.k8s.io/fstype"
SECRET_NAME = "csi.storage.k8s.io/node-publish-secret-name"
SECRET_NAMESPACE = "csi.storage.k8s.io/node-publish-secret-namespace"


def _secret_reference(reference: str) -> str:
    namespace, slash, name = reference.rpartition("/")
    try:
        TypeAdapter(ObjectName).validate_python(name)
        if slash:
            TypeAdapter(Namespace).validate_python(namespace)
    except ValidationError:
        # The value stays out of the message: it may be the passphrase itself.
        raise ValueError(
            "is not the name of a Secret; write name or namespace/name, in lower case"
        ) from None
    return reference


class StorageClassOptions(Options):
    """A StorageClass for Hetzner Cloud volumes."""

    foreign_names: ClassVar[Mapping[str, str]] = pointers(CLASS_NAMES)

    name: ObjectName = Field(description="What claims give as `storageClassName`.")
    default: bool = Field(default=False, description="Serve claims that name no class.")
    reclaim_policy: Annotated[Literal["Delete", "Retain"], one_of("Delete", "Retain")] = Field(
        default="Delete", description="What happens to a volume when its claim is deleted."
    )
    fs_type: (
        Annotated[Literal["ext3", "ext4", "xfs", "btrfs"], one_of("ext3", "ext4", "xfs", "btrfs")]
        | None
    ) = Field(default=None, description="The file system of new volumes. Unset, ext4.")
    encryption_secret: Annotated[str, AfterValidator(_secret_reference)] | None = Field(
        default=None,
        description="Encrypt with LUKS, by the key `encryption-passphrase` of this Secret: "
        "`name` in the driver's namespace, or `namespace/name`.",
    )
    volume_binding_mode: Annotated[
        Literal["WaitForFirstConsumer", "Immediate"], one_of("WaitForFirstConsumer", "Immediate")
    ] = Field(
        default="WaitForFirstConsumer",
        description="Create a volume where its first pod is scheduled, or at once.",
    )
    mount_options: list[str] = Field(default=[], description="Options for `mount`.")
    parameters: dict[str, str] = Field(
        default={}, description="Extra parameters, such as `fsFormatOptions` and `labels`."
    )
    annotations: Annotations = Field(default={}, description="Annotations on the class.")

    @rule
    def each_setting_has_one_source(self) -> Iterator[Problem]:
        for key, option in (
            (FS_TYPE, "fs_type"),
            (SECRET_NAME, "encryption_secret"),
            (SECRET_NAMESPACE, "encryption_secret"),
        ):
            if key in self.parameters and getattr(self, option):
                yield Problem(("parameters", key), f"is also set by {option}; remove one of them")
        if DEFAULT_CLASS in self.annotations:
            yield Problem(("annotations", DEFAULT_CLASS), "is set by default; use that option")

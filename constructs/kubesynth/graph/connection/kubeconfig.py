"""Reads a kubeconfig file, and its entries under kubectl's names for their fields."""

import base64
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from kubesynth.core.reading.documents import read_documents
from kubesynth.core.text_files import read_text
from kubesynth.errors import InputError
from kubesynth.graph.objects import Json

_SECTIONS = ("context", "cluster", "user")


class _Fields(BaseModel):
    model_config = ConfigDict(
        frozen=True, alias_generator=lambda name: name.replace("_", "-"), defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_means_unset(cls, body: object) -> object:
        if isinstance(body, dict):
            return {key: value for key, value in body.items() if value is not None}
        return body


class Entry(_Fields):
    """`file` is the kubeconfig that defines it."""

    section: ClassVar[str]
    file: Path
    name: str

    @classmethod
    def parse(cls, file: Path, name: str, body: Json) -> Self:
        try:
            return cls.model_validate(body | {"file": file, "name": name})
        except ValidationError as error:
            # The value is left out, since it could be a credential.
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"]))
            raise InputError(
                f"{file}: {cls.section} {name!r}: {field}: {first['msg']}; "
                "check `kubectl config view`"
            ) from None

    @property
    def label(self) -> str:
        return f"{self.section} {self.name!r}"

    def error(self, message: str) -> InputError:
        return InputError(f"{self.file}: {self.label}: {message}")

    def path(self, written: str) -> Path:
        """A relative path starts at the folder of the file that has it."""
        return self.file.absolute().parent / written

    def read(self, field: str, written: str) -> bytes:
        try:
            return self.path(written).read_bytes()
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            message = f"{field} {written!r} can't be read ({reason}); check the path"
            raise self.error(message) from None

    def pem(self, field: str, data: str, written_path: str) -> bytes:
        """The content of `<field>-data`, or else of the file that `<field>` names."""
        if not data:
            return self.read(field, written_path) if written_path else b""
        try:
            return base64.b64decode(data)
        except ValueError:
            raise self.error(f"{field}-data is not base64; copy it again") from None


class ContextEntry(Entry):
    section = "context"

    cluster: str = ""
    user: str = ""
    namespace: str = ""


class Extension(_Fields):
    name: str = ""
    extension: Any = None


class ClusterEntry(Entry):
    section = "cluster"

    server: str = ""
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = Field("", repr=False)
    disable_compression: bool = False
    extensions: list[Extension] = []

    @property
    def authority(self) -> bytes:
        return self.pem(
            "certificate-authority", self.certificate_authority_data, self.certificate_authority
        )


class Variable(_Fields):
    name: str
    value: str = Field("", repr=False)


class Plugin(_Fields):
    command: str
    api_version: str = Field(alias="apiVersion")
    args: list[str] = []
    env: list[Variable] = []
    install_hint: str = Field("", alias="installHint")
    provide_cluster_info: bool = Field(False, alias="provideClusterInfo")
    interactive_mode: Literal["Never", "IfAvailable", "Always", ""] = Field(
        "", alias="interactiveMode"
    )


class AuthProvider(_Fields):
    name: str
    config: dict[str, str | None] = Field({}, repr=False)


class UserEntry(Entry):
    section = "user"

    token: str = Field("", repr=False)
    token_file: str = Field("", alias="tokenFile")
    username: str = ""
    password: str = Field("", repr=False)
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = Field("", repr=False)
    plugin: Plugin | None = Field(None, alias="exec")
    auth_provider: AuthProvider | None = None
    as_user: str = Field("", alias="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class KubeconfigFile(NamedTuple):
    path: Path
    content: Json
    # Each body, by its section and then its name.
    entries: dict[str, dict[str, Json]]


def read_kubeconfig(path: Path) -> KubeconfigFile:
    documents = read_documents(read_text(path), str(path))
    content = documents[0].value if documents else {}
    try:
        return KubeconfigFile(path, content, {name: _bodies(content, name) for name in _SECTIONS})
    except (AttributeError, TypeError):
        # Nothing is quoted, since any value could be a credential.
        raise InputError(f"{path}: not a kubeconfig; check `kubectl config view`") from None


def _bodies(content: Json, section: str) -> dict[str, Json]:
    bodies: dict[str, Json] = {}
    for entry in filter(None, content.get(f"{section}s") or []):
        body = entry.get(section) or {}
        if not isinstance(body, dict):
            raise TypeError
        bodies.setdefault(str(entry.get("name", "")), body)
    return bodies

"""Lists, watches and writes the objects of a live cluster, as plain JSON."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode

from urllib3 import BaseHTTPResponse
from urllib3.exceptions import HTTPError

from kubesynth.core.trees import dig_list
from kubesynth.errors import OperationError
from kubesynth.graph.api_kinds import API_KINDS
from kubesynth.graph.connection.contexts import Connection
from kubesynth.graph.connection.routes import describe_failure
from kubesynth.graph.connection.transport import read_command, upgrade_headers
from kubesynth.graph.objects import Json, Ref, Resource

PAGE_SIZE = 500
PARALLEL_WRITES = 16
_PARALLEL_LISTS = 8
_WATCH_SECONDS = 60

GRAPH_KINDS = ("Service", "Pod", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob")
# Pods are most of a cluster's bytes. Unless asked, only their metadata is fetched.
_UNFINISHED_PODS = "status.phase!=Succeeded,status.phase!=Failed"
_METADATA_ONLY = "application/json;as={};g=meta.k8s.io;v=v1,application/json"


class Refused(OperationError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Listing(NamedTuple):
    kind: str
    resources: list[Resource]
    version: str


class OptionalListings(NamedTuple):
    listings: list[Listing]
    # Why each other kind could not be read.
    unread: dict[str, str]


class CustomKind(NamedTuple):
    kind: str
    plural: str
    api_version: str

    @property
    def full_name(self) -> str:
        return f"{self.plural}.{self.api_version.partition('/')[0]}"


class Event(NamedTuple):
    type: str
    resource: Resource


class Cluster:
    def __init__(self, connection: Connection) -> None:
        self.name = connection.name
        self.namespace = connection.namespace
        self.context = connection.context
        self._transport = connection.transport
        self._versions = {name: kind.api_versions[0] for name, kind in API_KINDS.items()}

    def snapshot(self, kinds: Iterable[str], *, whole_pods: bool = False) -> list[Listing]:
        list_all = partial(self.list_all, whole_pods=whole_pods)
        first, *others = kinds
        listings = [list_all(first)]  # alone, so that bad credentials are sent only once
        with ThreadPoolExecutor(_PARALLEL_LISTS) as pool:
            return [*listings, *pool.map(list_all, others)]

    def snapshot_if_allowed(self, kinds: Iterable[str]) -> OptionalListings:
        """For kinds that a command can do without. One that isn't installed has no objects."""
        with ThreadPoolExecutor(_PARALLEL_LISTS) as pool:
            results = {kind: pool.submit(self.list_all, kind) for kind in kinds}
        found = OptionalListings([], {})
        for kind, result in results.items():
            try:
                found.listings.append(result.result())
            except OperationError as error:
                if isinstance(error, Refused) and error.status == 404:
                    found.listings.append(Listing(kind, [], ""))
                else:
                    found.unread[kind] = why_unlisted(kind, error)
        return found

    def list_all(
        self, kind: str, namespace: str = "", selector: str = "", *, whole_pods: bool = False
    ) -> Listing:
        query: Json = {"labelSelector": selector} if selector else {}
        versions = API_KINDS[kind].api_versions
        for older in versions[versions.index(self._versions[kind]) + 1 :]:
            try:
                return self._list_pages(kind, namespace, query, whole_pods)
            except Refused as error:
                if error.status != 404:
                    raise
            self._versions[kind] = older
        return self._list_pages(kind, namespace, query, whole_pods)

    def endpoints(self, service: Ref) -> list[Json]:
        selector = f"kubernetes.io/service-name={service.name}"
        slices = self.list_all("EndpointSlice", service.namespace, selector).resources
        return [endpoint for each in slices for endpoint in each.mappings("endpoints")]

    def api_groups(self) -> dict[str, list[str]]:
        """Each one's versions, the preferred one first."""
        groups = self._body(self._request("GET", "list the API groups", "/apis"), "groups")
        return {g["name"]: [v["groupVersion"] for v in g["versions"]] for g in groups["groups"]}

    def kinds_in(self, api_version: str) -> list[CustomKind]:
        """Those that can be listed."""
        response = self._request("GET", f"list the kinds of {api_version}", f"/apis/{api_version}")
        return [
            CustomKind(each["kind"], each["name"], api_version)
            for each in dig_list(self._body(response, "groupVersion"), "resources")
            if "list" in dig_list(each, "verbs") and "/" not in each["name"]
        ]

    def each_of(self, kind: CustomKind) -> Iterator[Resource]:
        """A page at a time, since most are not kept."""
        path = f"/apis/{kind.api_version}/{kind.plural}"
        own = {"kind": kind.kind, "apiVersion": kind.api_version}
        for page in self._pages(partial(self._request, "GET", f"list {kind.full_name}", path)):
            yield from (Resource(item | own, "", "") for item in dig_list(page, "items"))

    def run(self, pod: Ref, container: str, command: Sequence[str]) -> tuple[str, str]:
        """Runs a command to its end. Returns its output, and why it failed if it did."""
        query = {"container": container, "command": command, "stdout": "true"}
        path = f"{self._path('Pod', pod.namespace, pod.name)}/exec"
        response = self._request("GET", f"run a command in {pod}", path, query, upgrade_headers())
        with self._reaching(), closing(response):
            return read_command(response)

    def watch(self, kind: str, version: str) -> Iterator[Event]:
        """Connects at once. The events end after a minute, or raise Refused if they are lost."""
        query = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": version,
            "timeoutSeconds": _WATCH_SECONDS,
        }
        return self._events(kind, self._read_collection("watch", kind, query))

    def get(self, ref: Ref) -> Resource:
        response = self._request("GET", f"get {ref}", self._path(ref.kind, ref.namespace, ref.name))
        return self._resource(ref.kind, self._body(response))

    def create(self, new: Resource, *, dry_run: bool = False) -> Resource:
        """Refused with 409 if there is one of that name."""
        body = new.data | {"apiVersion": self._versions[new.kind]}
        return self._resource(new.kind, self._write("POST", "create", new.ref, body, dry_run))

    def patch(self, current: Resource, patch: Json, *, dry_run: bool = False) -> Resource:
        """Applies a merge patch. Refused with 409 if the object is no longer `current`."""
        body = patch | {"metadata": patch["metadata"] | {"resourceVersion": current.version}}
        patched = self._write("PATCH", "patch", current.ref, body, dry_run)
        return self._resource(current.kind, patched)

    def delete(self, current: Resource, *, dry_run: bool = False) -> None:
        """Refused with 409 if the object is no longer `current`."""
        options: Json = {"preconditions": {"resourceVersion": current.version}}
        # With a body, the server takes no option from the query.
        options |= {"dryRun": ["All"]} if dry_run else {}
        self._write("DELETE", "delete", current.ref, options, dry_run)

    def _write(self, method: str, verb: str, ref: Ref, body: Json, dry_run: bool) -> Json:
        path = self._path(ref.kind, ref.namespace, "" if method == "POST" else ref.name)
        query = {"fieldManager": "kubesynth"} | ({"dryRun": "All"} if dry_run else {})
        form = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Content-Type": form}
        return self._body(self._request(method, f"{verb} {ref}", path, query, headers, body))

    def _list_pages(self, kind: str, namespace: str, query: Json, whole_pods: bool) -> Listing:
        def read(paging: Json) -> BaseHTTPResponse:
            return self._read_collection("list", kind, query | paging, namespace, whole_pods)

        resources: list[Resource] = []
        for page in self._pages(read):
            resources += [self._resource(kind, item) for item in page.get("items") or []]
        return Listing(kind, resources, page["metadata"]["resourceVersion"])

    def _pages(self, read: Callable[[Json], BaseHTTPResponse]) -> Iterator[Json]:
        paging: Json = {"limit": PAGE_SIZE}
        while paging:
            yield (page := self._body(read(paging)))
            token = page["metadata"].get("continue")
            paging = token and paging | {"continue": token}

    def _read_collection(
        self, verb: str, kind: str, query: Json, namespace: str = "", whole_pods: bool = False
    ) -> BaseHTTPResponse:
        compressed = verb == "list" and self._transport.compresses
        headers = {"Accept-Encoding": "gzip"} if compressed else {}
        if kind == "Pod":
            query = query | {"fieldSelector": _UNFINISHED_PODS}
        if kind == "Pod" and not whole_pods:
            form = "PartialObjectMetadataList" if verb == "list" else "PartialObjectMetadata"
            headers["Accept"] = _METADATA_ONLY.format(form)
        place = f"namespace {namespace}" if namespace else "all namespaces"
        action = f"{verb} {API_KINDS[kind].plural} in {place}"
        return self._request("GET", action, self._path(kind, namespace), query, headers)

    def _events(self, kind: str, response: BaseHTTPResponse) -> Iterator[Event]:
        with self._reaching(), response:
            for line in response:
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise Refused(event["object"].get("code", 500), event["object"].get("message"))
                yield Event(event["type"], self._resource(kind, event["object"]))

    def _path(self, kind: str, namespace: str, name: str = "") -> str:
        version = self._versions[kind]
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{root}{scope}/{API_KINDS[kind].plural}/{name}".rstrip("/")

    def _resource(self, kind: str, item: Json) -> Resource:
        # Most of an object's size, and never read. The managers' names are.
        for entry in item["metadata"].get("managedFields") or []:
            entry.pop("fieldsV1", None)
        return Resource(item | {"kind": kind, "apiVersion": self._versions[kind]})

    def _request(
        self,
        method: str,
        action: str,
        path: str,
        query: Json | None = None,
        headers: dict[str, str] | None = None,
        body: Json | None = None,
    ) -> BaseHTTPResponse:
        with self._reaching():
            response = self._transport.request(
                method,
                f"{path}?{urlencode(query, doseq=True)}" if query else path,
                {"Accept": "application/json", **(headers or {})},
                None if body is None else json.dumps(body).encode(),
            )
            if response.status not in (101, 200, 201):
                raise self._refusal(response, action)
        return response

    def _body(self, response: BaseHTTPResponse, expected: str = "metadata") -> Json:
        with self._reaching():
            body: Json = json.loads(response.data)
            if not isinstance(body, dict) or expected not in body:
                raise ValueError
        return body

    def _refusal(self, response: BaseHTTPResponse, action: str) -> OperationError:
        status = response.status
        try:
            detail = json.loads(response.data)["message"]
        except (ValueError, KeyError, TypeError):
            detail = f"HTTP {status}"
        if status == 401 or (status == 403 and '"system:anonymous"' in detail):
            message = f"Unauthorized: cluster {self.name} rejects your credentials; log in again"
        elif status == 403:
            message = f"Forbidden: you may not {action} in cluster {self.name}: {detail}"
        elif status in (407, 502, 503, 504):
            return self._unreachable(detail)
        else:
            message = f"Cluster {self.name} refused to {action}: {detail}"
        return Refused(status, message)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (HTTPError, OSError) as error:
            raise self._unreachable(*describe_failure(error)) from None
        except ValueError:
            raise self._unreachable("the answer is not from a Kubernetes API") from None

    def _unreachable(self, reason: str, fix: str = "") -> OperationError:
        proxy = self._transport.proxy
        route = f" through {proxy}" if proxy else ""
        fix = fix or f"check the {'proxy' if proxy else 'network'} and the context"
        return OperationError(
            f"Unreachable: no answer from cluster {self.name}{route}: {reason}; {fix}"
        )


def why_unlisted(kind: str, error: OperationError) -> str:
    is_forbidden = isinstance(error, Refused) and error.status == 403
    return f"you may not list {API_KINDS[kind].full_name}" if is_forbidden else str(error)


def resources_of(listings: Iterable[Listing]) -> list[Resource]:
    return [resource for listing in listings for resource in listing.resources]

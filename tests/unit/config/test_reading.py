"""Files as people save them, and files that can't be read."""

import codecs
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from kubesynth import InputError
from kubesynth.config.load import load_config
from kubesynth.core.reading import limits

PLAIN = """\
clusters:
  prod:
    kubernetes_version: "1.34"
    aws_agent:
      capacity_type: ON_DEMAND
      create_efs_storage: false
      max_capacity: 10
      tags: {Team: Zürich 𠮷}
    wait_for: {}
"""
DATA = yaml.safe_load(PLAIN)
SAVED = {
    "bom": codecs.BOM_UTF8 + PLAIN.encode(),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 with no mark": PLAIN.encode("utf-16-be"),
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "document markers": f"%YAML 1.2\n---\n{PLAIN}...\n",
    "empty documents": f"---\n# nothing\n---\n{PLAIN}---\n",
    "json": json.dumps(DATA, separators=(",", ":")),
    "json with tabs and a schema": json.dumps({"$schema": "s.json", **DATA}, indent="\t"),
    "empty component": PLAIN.replace("wait_for: {}", "wait_for:"),
    "empty list": PLAIN.replace("wait_for: {}", "wait_for:\n      exclude_namespaces:"),
    "bare version": PLAIN.replace('"1.34"', "1.34"),
    "tagged version": PLAIN.replace('"1.34"', "!!str 1.34"),
    "loose choice": PLAIN.replace("ON_DEMAND", "on-demand"),
    "no for false": PLAIN.replace("false", "no"),
    "quoted number": PLAIN.replace("10", '"10"'),
    "padded number": PLAIN.replace("10", "010"),
    "merge keys": "x-a: &a {capacity_type: ON_DEMAND, max_capacity: 1}\n"
    "x-b: &b {capacity_type: SPOT}\n" + PLAIN.replace("capacity_type: ON_DEMAND", "<<: [*a, *b]"),
}


@pytest.mark.parametrize("way", SAVED)
def test_each_way_of_saving_gives_the_same_options(load, way):
    assert load(SAVED[way]) == load(PLAIN)


def test_a_bare_version_keeps_its_zero(load):
    options = load("clusters: {a: {kubernetes_version: 1.30, hcloud_csi: }}")["a.hcloud_csi"]
    assert options.kubernetes_version == "1.30"


@pytest.mark.parametrize("name", ["no", "null", "true", "007", "1e3", "2024-01-01"])
def test_a_name_is_text_as_typed(load, name):
    assert load(f"clusters:\n  {name}:\n    aws_agent:")[f"{name}.aws_agent"].cluster_name == name


def test_bare_values_are_text_where_the_option_takes_text(load):
    file = "clusters: {a: {aws_agent: {tags: {on: no, Cost: 0042, V: 1.10}}}}"
    tags = {"on": "no", "Cost": "0042", "V": "1.10"}
    assert load(file)["a.aws_agent"].tags == tags


def test_helm_values_are_typed_as_helm_types_them(load):
    values = "{a: no, b: 'no', c: -3, d: 0.5, e: null, f: [1.2.3, 2024-01-01, 12:30], 1: x}"
    options = load(f"clusters: {{a: {{aws_agent: {{agent_helm_values: {values}}}}}}}")
    assert json.dumps(options["a.aws_agent"].agent_helm_values) == (
        '{"a": false, "b": "no", "c": -3, "d": 0.5, "e": null, '
        '"f": ["1.2.3", "2024-01-01", "12:30"], "1": "x"}'
    )


@pytest.mark.parametrize("number", ["1.30", "0644", "1e3", "0x1F", "1e999"])
def test_a_helm_value_that_could_be_text_or_a_number_is_refused(errors, number):
    [error] = errors(f"clusters: {{a: {{aws_agent: {{agent_helm_values: {{tag: {number}}}}}}}}}")
    assert error.startswith("1 clusters.a.aws_agent.agent_helm_values.tag: would change")


def test_a_word_is_not_a_number(errors):
    [error] = errors("clusters: {a: {aws_agent: {min_capacity: no}}}")
    assert "'no' is not a whole number" in error


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "1: holds no settings"),
        ("- prod", "1: holds no settings"),
        ("clusters:\n", "1 clusters: names no cluster"),
        ("clusters:\n  - name: prod", "1 clusters: names no cluster"),
        ("clusters:\n\tprod: {}", "2: the line is indented with a tab"),
        (
            "clusters:\n\xa0\xa0a:\n\xa0\xa0\xa0\xa0wait_for:",
            "2: the line has a no-break",
        ),
        ("a: 1\n<<<<<<< HEAD\nb: 1", "2: this is a merge conflict's marker"),
        ("clusters:\n  a: [1,\n  b: 2\n", "4: can't be parsed: did not find expected ',' or ']'"),
        ("é: 1\nb: \x1b[0m", "2: the control character U+001B"),
        (b"a: 1\nb: Z\xfcrich", "2: byte 0xfc is not utf-8"),
        ("a:\n  b:\xa0x\n  c: 1", "2: the line has a no-break"),
        ("a: 1\nb:\xa0x\nc: 1", "2: the line has a no-break"),
        ("```yaml\na: 1\n```", "1: this is a Markdown fence"),
        ('{\n// note\n"a": 1}', "2: this kind of comment"),
        ('a: 1\nregion = "x"\n', "2: the line reads `key = value`"),
        ("a: 1\n---\nb: 1", "3: a second document starts here"),
        ("a: *b", "1: this *alias has no &anchor"),
        ("a: &a [*a]", "1: this *alias has no &anchor"),
        ("a: {{ region }}", "1: a key is a list or mapping"),
        ("clusters: {}\nx-a: {<<: 1}", "2 x-a.<<: can't be merged"),
        ("clusters: {}\nx-a: !!python/name:os.system ''", "2 x-a: the tag !!python/name:os.system"),
        ("clusters: {}\nx-a: ${TfToken[TOKEN.1]}", "2 x-a: holds a cdktf token"),
    ],
)
def test_an_unreadable_file_gets_its_cause_and_line(errors, content, expected):
    [error] = errors(content)
    assert error.startswith(expected)


def test_a_syntax_error_quotes_nothing(errors):
    assert "hunter2" not in errors("a:\n  password: hunter2: x")[0]


def _doubling(first, levels, wrap="[*{0}, *{0}]"):
    lines = [f"x-{n}: &a{n} {wrap.format(f'a{n - 1}')}" for n in range(1, levels)]
    return "\n".join([f"x-0: &a0 {first}", *lines])


def _clusters(count, component="aws_agent"):
    return "clusters:\n" + "".join(f"  c{n}: {{{component}: }}\n" for n in range(count))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        pytest.param(b"#" * (64 * 2**20 + 1), limits.TOO_LARGE, id="size"),
        pytest.param("[" * 1_000_000, limits.TOO_DEEP, id="depth"),
        pytest.param(_doubling("x", 110, "[*{0}]"), limits.TOO_DEEP, id="depth by alias"),
        pytest.param(_doubling("x", 45), limits.TOO_MANY_COPIES, id="aliases"),
        pytest.param(_doubling("x" * 1_000_000, 8), limits.TOO_MANY_COPIES, id="long text"),
        pytest.param(
            _doubling("x", 15)
            + "\ndefaults: {aws_agent: {agent_helm_values: {a: *a14}}}\n"
            + _clusters(1000),
            limits.TOO_MANY_COPIES,
            id="defaults",
        ),
    ],
)
def test_a_file_past_a_limit_is_refused(errors, content, expected):
    [error] = errors(content)
    assert expected in error


def test_a_thousand_clusters_are_within_the_limits(load):
    """The limits count alike for each component, and this one's own checks are the quickest."""
    shared = {"wait_for": {"exclude_namespaces": [f"team-{n}" for n in range(80)]}}
    assert len(load(f"defaults: {shared}\n{_clusters(1000, 'wait_for')}")) == 1000


KEYS = st.sampled_from(
    [
        *("clusters", "defaults", "backend", "kubernetes_version", "a", "<<", "aws_agent", "tags"),
        *("log_storage", "agent", "hcloud_csi", "storage_classes", "wait_for", "deliver", "bucket"),
    ]
)
VALUES = st.recursive(
    st.sampled_from([None, True, -1, 1.3, "", "terraform", "1.35"]),
    lambda values: st.lists(values, max_size=2) | st.dictionaries(KEYS, values, max_size=3),
    max_leaves=8,
)
CLUSTERS = st.dictionaries(KEYS, st.dictionaries(KEYS, VALUES, max_size=3) | VALUES, max_size=3)


@settings(max_examples=100)
@given(defaults=CLUSTERS | VALUES, cluster=CLUSTERS | VALUES, backend=VALUES)
def test_any_shape_loads_or_gets_errors_with_lines(write, defaults, cluster, backend):
    text = yaml.safe_dump({"backend": backend, "defaults": defaults, "clusters": {"a": cluster}})
    try:
        assert load_config(write(text))
    except InputError as error:
        lines = [int(problem.location.split(":")[1]) for problem in error.problems]
        assert 1 <= min(lines) <= max(lines) <= text.count("\n")

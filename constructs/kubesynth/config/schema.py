"""The JSON Schema of a config file. It allows the spellings that the loader forgives."""

import functools
import json
import re
from collections.abc import Iterable
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from kubesynth.config.components import COMPONENTS, SharedOptions
from kubesynth.config.includes import INCLUDE
from kubesynth.config.load import IGNORED_PREFIXES
from kubesynth.config.values import FALSE_WORDS, TRUE_WORDS
from kubesynth.core.options import Options
from kubesynth.terraform.backends import BACKENDS

# Editors know this draft best.
_DRAFT = "http://json-schema.org/draft-07/schema#"
_REFERENCE = "#/definitions/{model}"
_NULL = {"type": "null"}


class _FileSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return super().int_schema(schema) | {"type": ["integer", "string"], "pattern": r"^\d+$"}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"type": ["boolean", "string"], "pattern": _any_spelling(TRUE_WORDS + FALSE_WORDS)}

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        """A validator in front of a choice is `any_spelling`."""
        strict = super().function_before_schema(schema)
        if "enum" not in strict:
            return strict
        return {"anyOf": [strict, {"type": "string", "pattern": _any_spelling(strict["enum"])}]}

    def model_field_schema(self, schema: core_schema.ModelField) -> JsonSchemaValue:
        """A list or mapping may be left empty."""
        field = super().model_field_schema(schema)
        if "$ref" not in field and field.get("type") not in ("array", "object"):
            return field
        default = {"default": field.pop("default")} if "default" in field else {}
        return {"anyOf": [field, _NULL], **default}


@functools.cache
def schema_text() -> str:
    return json.dumps(config_schema(), indent=2) + "\n"


def config_schema() -> dict[str, Any]:
    models: list[type[Options]] = [
        *BACKENDS.values(),
        SharedOptions,
        *(component.model for component in COMPONENTS.values()),
    ]
    _, schema = models_json_schema(
        [(model, "validation") for model in models],
        ref_template=_REFERENCE,
        schema_generator=_FileSchema,
    )
    definitions = schema["$defs"]
    for model in models:  # What one place lacks, another may give.
        definitions[model.__name__].pop("required", None)
    for component in COMPONENTS.values():
        definitions[component.model.__name__]["properties"][INCLUDE] = _files(
            "Files with more options of this component, which lie under those given here."
        )
    shared = definitions.pop(SharedOptions.__name__)["properties"]
    components = {
        key: _optional(c.model.__name__, definitions[c.model.__name__]["description"])
        for key, c in COMPONENTS.items()
    }
    definitions["Cluster"] = {
        "type": "object",
        "properties": shared | components,
        "additionalProperties": False,
    }
    return {
        "$schema": _DRAFT,
        "title": "kubesynth.yaml",
        "description": "Clusters, and the components that kubesynth synthesizes for each.",
        "type": "object",
        "properties": {
            INCLUDE: _files("More files of clusters, which share this file's defaults."),
            "backend": shared["backend"],
            "defaults": _optional(
                "Cluster", "Options under those of each cluster. It adds no component to any."
            ),
            "clusters": {
                "description": "Each key is a cluster's name, and the default for `cluster_name`.",
                "type": ["object", "null"],
                "additionalProperties": {"$ref": _REFERENCE.format(model="Cluster")},
            },
        },
        "patternProperties": {"^" + prefix.replace("$", r"\$"): {} for prefix in IGNORED_PREFIXES},
        "anyOf": [{"required": ["clusters"]}, {"required": [INCLUDE]}],
        "additionalProperties": False,
        "definitions": definitions,
    }


def _files(description: str) -> dict[str, Any]:
    kinds = ["array", "string", "null"]
    return {"description": description, "type": kinds, "items": {"type": "string"}}


def _optional(model: str, description: str) -> dict[str, Any]:
    return {"description": description, "anyOf": [{"$ref": _REFERENCE.format(model=model)}, _NULL]}


def _any_spelling(words: Iterable[str]) -> str:
    """JSON Schema's patterns have no flag for ignoring case."""

    def either(match: re.Match[str]) -> str:
        return "[-_]" if match[0] in "-_" else f"[{match[0].upper()}{match[0].lower()}]"

    return f"^({'|'.join(re.sub('[A-Za-z_-]', either, word) for word in words)})$"

"""The base of every group of settings."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError


class Settings(BaseModel):
    """Immutable, and strict about names: a misspelt setting must never do nothing."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table."""
    merged = dict(base)
    for name, value in changes.items():
        both_are_tables = isinstance(value, Mapping) and isinstance(base.get(name), Mapping)
        merged[name] = merge(base[name], value) if both_are_tables else value
    return merged


def describe(error: ValidationError) -> str:
    """Pydantic's findings on one line, each after the setting that it concerns."""
    findings = []
    for finding in error.errors():
        cause = finding["msg"].removeprefix("Value error, ")
        if finding["type"] == "extra_forbidden":
            cause = "no such setting"
        setting = ".".join(map(str, finding["loc"]))
        findings.append(f"{setting}: {cause}" if setting else cause)
    return "; ".join(findings)

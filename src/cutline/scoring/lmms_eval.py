"""A record of the log that lmms-eval writes with --log_samples."""

import ast
import re
import warnings
from typing import Any

RESPONSE = "filtered_resps"
MAX_PRINTED_LIST = 1_000_000  # characters; Python's parser takes far more memory than its input


def as_ours(record: dict[str, Any]) -> dict[str, Any]:
    response = record[RESPONSE]
    while isinstance(response, list) and len(response) == 1:
        response = response[0]
    if isinstance(response, list):
        raise ValueError(
            f"{RESPONSE} holds {len(response)} replies. Give the log of a captioning task, with "
            "one reply for each photo."
        )
    return {"id": record.get("doc_id"), "reference": _references(record), "generation": response}


def _references(record: dict[str, Any]) -> Any:
    target = record.get("target")
    if isinstance(target, list):
        return target
    # Each metric repeats what it was given. A task such as flickr30k has the captions only there.
    for value in record.values():
        if isinstance(value, dict) and "pred" in value and value.get("answer"):
            return value["answer"]
    # Where its dataset lacks the field that a task names, the name itself is logged.
    if not isinstance(target, str) or re.fullmatch(r"[\w\[\]]*", target, re.ASCII):
        raise ValueError(
            f"the target is {str(target)[:40]!r}, which is no caption. Give the log of a "
            "captioning task whose split has references."
        )
    if not re.match(r"""\s*\[\s*["']""", target):
        return target
    try:  # a list, as str() prints it
        if len(target) <= MAX_PRINTED_LIST:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(target.strip())
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        pass
    raise ValueError("the target is not a whole list of captions. Write the log again.")

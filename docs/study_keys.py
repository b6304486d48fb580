"""A MkDocs hook that writes the reference of study-file keys from the classes that check them."""

import inspect
import json
import re
from collections.abc import Iterator
from typing import Any, get_args

import griffe
from pydantic.fields import FieldInfo

from linklearn.core.options import Options
from linklearn.study.tasks import TASKS, task_class

_LIMITS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    return f"{markdown}\n{reference()}" if page.file.name == "study-keys" else markdown


def reference() -> str:
    parts, seen = [], set()
    for name in TASKS:
        task = task_class(name)
        parts += [f'## `task = "{name}"`', _describe(task)]
        for key, table in _tables(task):
            if table not in seen:
                seen.add(table)
                parts += [f"### `[{key}]`: {table.__name__}", _describe(table)]
        for key, method in task.method_table.items():
            parts += [f"### `[method.{key}]` ({method.role})", _describe(method)]
    return "\n\n".join(parts)


def _tables(kind: type[Options]) -> Iterator[tuple[str, type[Options]]]:
    for key, field in kind.model_fields.items():
        for base in _classes(field.annotation):
            yield from ((key, table) for table in _concrete(base))


def _classes(annotation: Any) -> Iterator[type[Options]]:
    if inspect.isclass(annotation) and issubclass(annotation, Options):
        yield annotation
    for argument in get_args(annotation):
        yield from _classes(argument)


def _concrete(kind: type[Options]) -> Iterator[type[Options]]:
    if not kind.__name__.startswith(("Abstract", "_")):
        yield kind
    for child in kind.__subclasses__():
        yield from _concrete(child)


def _describe(kind: type[Options]) -> str:
    meanings = {
        name.strip(): " ".join(entry.description.split())
        for base in reversed(kind.__mro__)
        for section in griffe.Docstring(base.__doc__ or "").parse("google", warnings=False)
        if section.kind is griffe.DocstringSectionKind.attributes
        for entry in section.value
        for name in entry.name.split(",")
    }
    rows = [
        f"| `{key}` | {_default(field)} | {_rule(field)} | {meanings.get(key, '')} |"
        for key, field in kind.model_fields.items()
    ]
    summary = re.split(r"\n\s*(?:Attributes|Example):", inspect.cleandoc(kind.__doc__ or ""))[0]
    header = ["", "| Key | Default | Values | Meaning |", "|---|---|---|---|"]
    return "\n".join([summary, *header * bool(rows), *rows])


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value is None or isinstance(value, Options) else f"`{json.dumps(value)}`"


def _rule(field: FieldInfo) -> str:
    limits = [
        f"{sign} {getattr(rule, name):g}"
        for rule in field.metadata
        for name, sign in _LIMITS.items()
        if hasattr(rule, name)
    ]
    choices = [f"`{each}`" for each in get_args(field.annotation) if isinstance(each, str)]
    return ", ".join(limits + choices)

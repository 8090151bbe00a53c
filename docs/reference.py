"""Writes api.md from the docstrings. Run it with `make reference`."""

import inspect
from pathlib import Path

from sklearn.externals._numpydoc.docscrape import NumpyDocString

import widemargin

PAGE = Path(__file__).with_name("api.md")
GROUPS = {
    "Kernel models": "SVC NuSVC SVR NuSVR OneClassSVM",
    "Linear models": "LinearSVC LinearSVR LinearClassifier l1_min_c",
    "Tuning": "SVCCV SVRCV",
    "Landmarks": "LandmarkSVC LandmarkSVR LandmarkFeatures compress",
    "Tables": "TableSVM read_table",
    "Saving": "save load to_sklearn",
    "Results and errors": "Solution NotSeparableError",
    "Explaining": "explain plot datasets",
}
INTRODUCTION = """# API reference

This page is made from the docstrings by `make reference`. `help(name)` also has examples, and the
parameters of each method. What is described once is not repeated.
"""


def public_names():
    """Yield (group, dotted name, object), going into modules."""
    for group, names in GROUPS.items():
        for name in names.split():
            found = getattr(widemargin, name)
            if inspect.ismodule(found):
                yield from ((group, f"{name}.{n}", getattr(found, n)) for n in found.__all__)
            else:
                yield group, name, found


def signature(thing):
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return ""
    found = inspect.signature(thing)
    bare = [each.replace(annotation=each.empty) for each in found.parameters.values()]
    return str(found.replace(parameters=bare, return_annotation=found.empty))


def table(title, entries, name, described):
    """`described` maps each entry that the page has so far to the name that it stands under."""
    rows, repeats = [], {}
    for entry in entries:
        meaning = " ".join(line.strip() for line in entry.desc).replace("|", r"\|")
        meaning = meaning.replace("*", r"\*").replace("  - ", " - ").replace(' - "', '<br>"')
        label, kind = (entry.name, entry.type) if entry.name else (entry.type, "")
        first = described.setdefault((title, label, kind, meaning), name)
        if first == name:
            rows.append(f"| `{label}` | {kind.replace('|', 'or')} | {meaning} |")
        else:
            repeats.setdefault(first, []).append(f"`{label}`")
    if rows:
        yield "\n".join([f"| {title} | Type | Meaning |", "|---|---|---|", *rows])
    for first, labels in repeats.items():
        yield f"{title}s as in `{first}`: {', '.join(labels)}."


def methods(kind):
    """Ours, and not those that every scikit-learn estimator inherits."""
    for name in dir(kind):
        member = getattr(kind, name, None)
        is_ours = str(getattr(member, "__module__", "")).startswith("widemargin")
        if inspect.isroutine(member) and is_ours and not name.startswith(("_", "set_")):
            yield f"`{name}`"


def section(name, thing, described):
    docstring = NumpyDocString(inspect.getdoc(thing))
    yield f"### {name}"
    yield f"`{name}{signature(thing)}`"
    for part in "Summary", "Extended Summary":
        yield "\n".join(docstring[part]).strip()
    for part in "Parameters", "Attributes", "Returns", "Raises":
        yield from table(part.removesuffix("s"), docstring[part], name, described)
    if inspect.isclass(thing) and (found := list(methods(thing))):
        yield f"Methods: {', '.join(found)}."


def render():
    paragraphs, described, last_group = [INTRODUCTION.strip()], {}, None
    for group, name, thing in public_names():
        if group != last_group:
            paragraphs.append(f"## {group}")
        paragraphs.extend(filter(None, section(name, thing, described)))
        last_group = group
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")

"""A hook for MkDocs, which writes the manual's reference from the public docstrings."""

import html
import inspect
import re

import griffe
from mkdocs.structure.files import File

import workbench
import workbench.sklearn
import workbench_widgets

_ADDRESS = re.compile(" at 0x[0-9a-f]+")


def namespaces():
    """The public names of each namespace. What has several paths comes under its first."""
    found, seen = {}, set()
    waiting = [(m.__name__, m) for m in (workbench, workbench_widgets, workbench.sklearn)]
    for path, module in waiting:
        operators = workbench.catalog("operator") if module is workbench.nd else ()
        for name in (*module.__all__, *(name for name in operators if not name.startswith("_"))):
            value = getattr(module, name)
            if id(value) in seen:
                continue
            seen.add(id(value))
            if inspect.ismodule(value):
                waiting.append((f"{path}.{name}", value))
            elif callable(value) and _is_ours(value):
                found.setdefault(path, {})[name] = value
    return found


def members(value):
    """A class's public methods and properties, apart from those of other libraries' bases."""
    found = {}
    for name in dir(value) if inspect.isclass(value) else ():
        member = inspect.getattr_static(value, name, None)
        function = getattr(member, "fget", None) or getattr(member, "func", None)
        function = function or getattr(value, name, None)
        if _is_ours(function) and inspect.isroutine(function) and not name.startswith("_"):
            found[name] = member if hasattr(member, "fget") or hasattr(member, "func") else function
    return found


def parameters(value):
    """Those that a caller gives, without annotations. A property or an exception has None."""
    if not callable(value) or (inspect.isclass(value) and issubclass(value, BaseException)):
        return None
    is_plain = not inspect.isclass(value) or value.__init__ is object.__init__
    given = inspect.signature(value if is_plain else value.__init__).parameters.values()
    return [
        parameter.replace(annotation=parameter.empty)
        for parameter in given
        if parameter.name != "self" and not parameter.name.startswith("_")
    ]


def on_config(config):
    paths = sorted(namespaces(), key=_order)
    pages = [{path.removeprefix("workbench."): f"reference/{path}.md"} for path in paths]
    next(part["Reference"] for part in config.nav if "Reference" in part).extend(pages)


def on_files(files, config):
    described = {}
    for path, names in namespaces().items():
        entries = (_entry(name, names[name], described) for name in sorted(names, key=str.lower))
        page = "\n\n".join([f"# {path}", *entries])
        files.append(File.generated(config, f"reference/{path}.md", content=page))


def _is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("workbench")


def _order(path):
    return path.count(".") > 0, path


def _entry(name, value, described):
    """A method that many classes inherit is described with the first, and named for the rest."""
    parts, inherited = [f"## `{name}`", _described(name, value)], {}
    for own, member in members(value).items():
        home = described.setdefault((own, id(getattr(member, "__func__", member))), (name, member))
        if home[0] == name:
            parts += f"### `{name}.{own}`", _described(own, member)
        else:
            inherited.setdefault(home[0], []).append(f"`{own}`")
    parts += (f"As for `{home}`: {', '.join(names)}." for home, names in inherited.items())
    return "\n\n".join(parts)


def _described(name, value):
    given, parts = parameters(value), []
    if given is not None:
        parts.append(_code(name + _ADDRESS.sub("", str(inspect.Signature(given))), "python"))
    for section in griffe.Docstring(inspect.getdoc(value) or "").parse("google", warnings=False):
        match section.kind.value:
            case "text":
                parts.append(_prose(section.value))
            case "examples":
                parts += (
                    _code(text, "pycon") if kind.value == "examples" else _prose(text)
                    for kind, text in section.value
                )
            case "admonition":
                parts.append(f"**{section.title}.** {_prose(section.value.contents)}")
            case title:
                parts += f"**{title.capitalize()}**", "\n".join(map(_item, section.value))
    return "\n\n".join(parts)


def _item(item):
    name = getattr(item, "name", "") or item.annotation
    return f"- {f'`{name}`: ' if name else ''}{_prose(' '.join(item.description.split()))}"


def _prose(text):
    """Docstrings mark up only code, so brackets and stars elsewhere mean themselves."""
    pieces = re.split("(`[^`]*`)", text)
    pieces[::2] = (re.sub(r"[][*]", r"\\\g<0>", html.escape(p, False)) for p in pieces[::2])
    return "".join(pieces)


def _code(text, language):
    return f"```{language}\n{text}\n```"

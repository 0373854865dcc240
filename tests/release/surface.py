"""What a program can name: commands and flags, exported names and arguments, views and macros."""

import inspect
import re

import duckdb
import typer

import alstab
from alstab.cli.main import application


def commands(command=None, path="alstab"):
    command = command or typer.main.get_command(application())
    found = {path: {"arguments": [], "flags": {}}}
    for parameter in command.params:
        form = {
            "repeats": bool(parameter.multiple or parameter.nargs == -1),
            "is_switch": bool(getattr(parameter, "is_flag", False)),
            "is_required": bool(parameter.required),
            "choices": _choices(command, parameter),
        }
        if parameter.param_type_name == "argument":
            found[path]["arguments"].append(form)
        else:
            found[path]["flags"] |= dict.fromkeys(parameter.opts + parameter.secondary_opts, form)
    for name, below in getattr(command, "commands", {}).items():
        found |= commands(below, f"{path} {name}")
    return found


def _choices(command, parameter):
    """From the help, since each release of Typer keeps them in its own way."""
    shown = parameter.get_help_record(typer.Context(command))
    listed = re.search(r"[\w-]+(\|[\w-]+)+", shown[0]) if shown else None
    return listed[0].split("|") if listed else []


def _parameters(function):
    return [
        {
            "name": one.name,
            "kind": one.kind.name,
            "default": None if one.default is one.empty else repr(one.default),
        }
        for one in inspect.signature(function).parameters.values()
    ]


def _is_ours(thing):
    return getattr(thing, "__module__", "").startswith("alstab")


def exports():
    """Each name with its parameters, or None if it takes none."""
    found = {}
    for name in alstab.__all__:
        thing = getattr(alstab, name)
        found[name] = _parameters(thing) if inspect.isfunction(thing) else None
        for member, value in inspect.getmembers(thing) if inspect.isclass(thing) else ():
            is_public = member == "__init__" or not member.startswith("_")
            if is_public and inspect.isfunction(value) and _is_ours(value):
                found[f"{name}.{member}"] = _parameters(value)
            elif isinstance(value, property) and _is_ours(value.fget) and is_public:
                found[f"{name}.{member}"] = None
    return found


def definitions(path):
    with duckdb.connect(path, read_only=True) as connection:
        views = connection.execute(
            """
            select table_name, list(column_name || ' ' || data_type order by column_index)
            from duckdb_columns()
            where table_name in (select view_name from duckdb_views() where not internal)
            group by all order by all
            """
        ).fetchall()
        macros = connection.execute(
            "select function_name, parameters from duckdb_functions()"
            " where not internal and function_name[1] <> '_' order by all"
        ).fetchall()
    return {"views": dict(views), "macros": dict(macros)}

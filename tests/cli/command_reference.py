"""Writes the generated part of docs/commands.md: `python tests/cli/command_reference.py`."""

from collections import Counter
from pathlib import Path

import typer

from facthop.cli import make_app

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
START = "<!-- Generated from the command by `python tests/cli/command_reference.py`. -->\n"
END = "<!-- End of the generated part. -->\n"
MIN_SHARED = 3  # an option that this many commands take is described once
UNLISTED = ("--kb", "--json")


def commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def parameters(command, kind):
    return [parameter for parameter in command.params if parameter.param_type_name == kind]


def placeholder(argument):
    name = (argument.metavar or argument.name.upper()).strip("[]")
    return name if argument.required else f"[{name}]"


def option_line(option):
    value = "" if option.is_flag else f" {option.metavar or 'VALUE'}"
    repeats = " May be repeated." if option.multiple and "repeated" not in option.help else ""
    default = "" if option.is_flag or option.default is None else f" Default: `{option.default}`."
    return f"`{option.opts[0]}{value}`: {option.help}{repeats}{default}"


def reference():
    listed = dict(commands(typer.main.get_command(make_app())))
    uses = Counter(option_line(option) for command in listed.values() for option in parameters(command, "option"))
    # A flag means one thing in the shared list, so where it has two common meanings the commoner is listed there.
    shared = {
        line.split("`")[1].split()[0]: line for line, count in reversed(uses.most_common()) if count >= MIN_SHARED
    }
    lines = ["## Commands", ""]
    for name, command in listed.items():
        arguments, options = parameters(command, "argument"), parameters(command, "option")
        common = [option.opts[0] for option in options if option_line(option) in shared.values()]
        also = ", ".join(f"`{flag}`" for flag in common if flag not in UNLISTED)
        lacking = "".join(f" It has no `{flag}`." for flag in UNLISTED if flag not in common)
        usage = " ".join([name, *map(placeholder, arguments)])
        lines.append(f"- **`{usage}`**: {command.help}{lacking}" + (f" Shared options: {also}." if also else ""))
        lines += [f"  - `{placeholder(each).strip('[].')}`: {each.help}" for each in arguments if each.help]
        lines += [f"  - {option_line(option)}" for option in options if option.opts[0] not in common]
    return "\n".join([*lines, "", "## Shared options", "", *(f"- {shared[flag]}" for flag in sorted(shared)), "", ""])


def current_page():
    before, rest = PAGE.read_text("utf-8").split(START)
    return f"{before}{START}\n{reference()}{END}{rest.split(END)[1]}"


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")

"""Write docs/commands.md from the commands' own parsers: `python docs/write_commands.py`."""

from argparse import SUPPRESS, Action, ArgumentParser
from pathlib import Path

from dmkb.cli.main import COMMANDS, configure

OPENING = """\
# Commands

Every command takes `--store DIR|URL` and `--json`. Without `--store`, it uses `DMKB_STORE`, or else
a folder in your data directory, which is created with the starter experiments on first use.
`demo` makes a temporary store unless `--store` names one.

Results go to standard output, and progress and warnings to standard error. The exit status is 0
when done, 1 for bad input or a failed check, 2 for wrong usage, and 130 after Ctrl-C.

| Variable | Meaning |
|---|---|
| `DMKB_STORE` | The store: a folder or a URL |
| `DMKB_TOKEN` | A server's token, for `dmkb serve` and for its clients |
| `DMKB_READ_TOKEN` | The token that only reads, for `dmkb serve` |
| `DMKB_USER`, `DMKB_PASSWORD`, `DMKB_UPDATE_URL` | For [other servers](server.md#remote-stores) |
| `DMKB_ALLOW` | Packages whose estimators may be built, as with `--allow` |
"""
HEADER = "| Argument | Meaning |\n|---|---|"


def row(action: Action) -> str:
    value = action.metavar or "|".join(map(str, action.choices or [action.dest.upper()]))
    words = [*action.option_strings[-1:], *([value] if action.nargs != 0 else [])]
    name = " ".join(map(str, words)) + "…" * (action.nargs in ("*", "+"))
    meaning = (action.help or "") % {"default": action.default}
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{name}`", meaning)) + " |"


def page() -> str:
    sections, shared = [OPENING], {}
    for name, summary in COMMANDS.items():
        parser = ArgumentParser(add_help=False)
        configure(name, parser)
        own, links = [], []
        for group in parser._action_groups:
            rows = [row(action) for action in group._group_actions if action.help != SUPPRESS]
            if group in (parser._positionals, parser._optionals):
                own += rows
            elif shared.setdefault(group.title, rows) == rows:
                anchor = str(group.title).lower().replace(" ", "-").replace(",", "")
                links.append(f"[{group.title}](#{anchor})")
            else:
                own += rows
        sentence = summary[0].upper() + summary[1:] + ("" if summary.endswith("?") else ".")
        more = f" More options: {'; '.join(links)}." if links else ""
        sections += [f"## dmkb {name}\n", f"{sentence}{more}\n"]
        sections += ["\n".join([HEADER, *own, ""])] if own else []
    for title, rows in shared.items():
        sections += [f"## {str(title).capitalize()}\n", "\n".join([HEADER, *rows, ""])]
    return "\n".join(sections)


if __name__ == "__main__":
    Path(__file__).with_name("commands.md").write_text(page(), encoding="utf-8")

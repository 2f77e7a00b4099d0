"""Reads what the functions do and what their parameters mean. ../README.md gives the format."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent

# What {noun} is, for each word that a name may have between braces.
NOUNS = {
    "Comm": "a communicator",
    "Errhandler": "an error handler",
    "File": "a file",
    "Group": "a group",
    "Info": "an info object",
    "Message": "a matched message",
    "Op": "a reduction operation",
    "Request": "a request",
    "Session": "a session",
    "Type": "a datatype",
    "Win": "a window",
    "category": "a category",
    "cvar": "a control variable",
    "event": "a type of event",
    "pvar": "a performance variable",
    "source": "a source of events",
}


@dataclass(frozen=True)
class Description:
    text: str
    topic: str  # a page of docs/reference
    meanings: ChainMap[str, str]

    def meaning(self, name: str, kind: str) -> str | None:
        keys = (f"{name}:{kind}", name)
        return next((own[key] for own in self.meanings.maps for key in keys if key in own), None)


def entries(path: Path) -> list[str]:
    """Each entry as one line. That of a function's own parameter keeps its indent."""
    text = re.sub(r"^#.*", "", path.read_text(), flags=re.M)
    return [line for line in re.sub(r"\n +(?=[^ @])", " ", text).splitlines() if line]


def meanings_in(entry: str) -> dict[str, str]:
    names, text = entry.lstrip(" @").split(": ", 1)
    return dict.fromkeys(names.split(), text)


def expanded(entry: str) -> Iterator[tuple[str, str]]:
    """The name and the text of each function that an entry stands for."""
    pattern, text = entry.split(": ", 1)
    before, words, after = re.split("[{}]", pattern) if "{" in pattern else (pattern, "", "")
    for word in words.split(","):
        filled = text.format(noun=NOUNS.get(word), verb=word, Verb=word.capitalize())
        yield f"MPI_{before}{word}{after}", filled


def descriptions() -> dict[str, Description]:
    general: dict[str, str] = {}
    for entry in entries(FOLDER / "parameters.txt"):
        general |= meanings_in(entry)
    found: dict[str, Description] = {}
    for path in sorted(FOLDER.glob("functions/*.txt")):
        for entry in entries(path):
            if entry.startswith("["):
                topic, section = entry.strip("[]"), ChainMap({}, general)
            elif entry.startswith("@"):
                section.update(meanings_in(entry))
            elif not entry.startswith(" "):
                own = section.new_child()
                found |= {name: Description(text, topic, own) for name, text in expanded(entry)}
            else:
                own.update(meanings_in(entry))
    return found

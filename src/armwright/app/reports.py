"""The report of each study and each teleoperation file, kept beside that file.

A report ends with a comment that records its source file, the verdict, and the run's inputs. One
atomic write stores all three, so they stay consistent. The app can then find and check a report
after a restart, and never replaces a file that is not its own report.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import html
import json
import os
import re
import threading
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from armwright.app.provenance import Provenance, content_key
from armwright.app.workspace import Workspace
from armwright.errors import InputError
from armwright.files.writing import write_output

VERSION = 1
ReportKind = Literal["study", "gate"]

_RECORD_CLOSING = b" -->\n"
_STUDY_HEADING = re.compile(
    '<div class="kicker">Controller verification report</div>\\s*<h1>[^<]*</h1>\\s*'
    '<p class="soft">([^<]*?) · arm '.encode()
)
_NAMING_LOCK = threading.Lock()  # Two runs that end at once must not take the same free name.


@dataclass(frozen=True)
class Verdict:
    """A run's verdict, with the words that go with it."""

    passed: bool
    summary: str
    notices: tuple[str, ...] = ()
    not_checked: tuple[str, ...] = ()

    @property
    def word(self) -> str:
        return "PASS" if self.passed else "FAIL"

    @property
    def text(self) -> str:
        """The summary, what was not checked and the notices, each on a line."""
        lines = [self.summary]
        lines += [f"Not checked for {item}." for item in self.not_checked]
        lines += [f"Notice: {notice}." for notice in self.notices]
        return "\n".join(lines)


@dataclass(frozen=True)
class StoredReport:
    """A report in the working folder.

    Attributes:
        name: The report's file.
        checksum: The SHA-256 of its page.
        verdict: Its verdict. It is None if the app did not write the report as it stands.
        provenance: What it was made from. It is None in the same case.
        is_replaceable: Whether the next run may replace it. One that was edited is the user's.
    """

    name: str
    checksum: str
    verdict: Verdict | None = None
    provenance: Provenance | None = None
    is_replaceable: bool = True

    def change(self, workspace: Workspace) -> str:
        """Return why the report is not known to be up to date, or "" if it is.

        This may read large files.
        """
        if self.provenance:
            return self.provenance.change(workspace, self.name)
        if self.is_replaceable:
            return f"{self.name} was written by the command line or by an earlier Armwright"
        return f"{self.name} has been changed since the app wrote it"


def find_report(workspace: Workspace, kind: ReportKind, name: str) -> StoredReport | None:
    """Return the report of the file `name`, which is "" for the simulated rover's gate."""
    found = []
    for report in _possible_names(workspace, _stem(kind, name)):
        with contextlib.suppress(InputError, OSError):
            stored = _read(workspace, kind, name, report, content_key(workspace.path(report)))
            if stored:
                found.append(stored)
    with_provenance = [stored for stored in found if stored.provenance]
    candidates = with_provenance or found
    return candidates[0] if candidates else None


def save_report(
    workspace: Workspace,
    kind: ReportKind,
    name: str,
    page: bytes,
    verdict: Verdict,
    provenance: Provenance,
) -> str:
    """Replace the file's earlier report, or else write to a name that no file has.

    Returns:
        The report's checksum.
    """
    checksum = hashlib.sha256(page).hexdigest()
    with _NAMING_LOCK:
        earlier = find_report(workspace, kind, name)
        if earlier and earlier.is_replaceable:
            report = earlier.name
            if not earlier.provenance:  # Without a checksum, the report may have been edited.
                workspace.keep_version(report)
        else:
            report = workspace.free_name(_stem(kind, name), ".html")
        record = {
            "version": VERSION,
            "file": PurePosixPath(name).name,
            "report": PurePosixPath(report).name,
            "checksum": checksum,
            **dataclasses.asdict(verdict),
            **dataclasses.asdict(provenance),
        }
        comment = json.dumps(record).replace("<", "\\u003c").replace(">", "\\u003e").encode()
        write_output(
            workspace.path(report), page + _record_opening(kind) + comment + _RECORD_CLOSING
        )
    return checksum


def _record_opening(kind: ReportKind) -> bytes:
    """Return the start of the comment that holds a report's record."""
    return f"\n<!-- armwright-{kind} ".encode()


def _stem(kind: ReportKind, name: str) -> str:
    """Return the name that a file's report has, without its number and its ending."""
    stem = str(PurePosixPath(name).with_suffix("")) if name else "rover"
    return f"{stem}-gate" if kind == "gate" else stem


def _possible_names(workspace: Workspace, stem: str) -> list[str]:
    """Return the files that have one of the names which `numbered` gives."""
    folder = PurePosixPath(stem).parent
    pattern = re.compile(re.escape(stem.rpartition("/")[2]) + r"(-\d+)?\.html")
    try:
        files = os.listdir(workspace.folder / folder)  # noqa: PTH208
    except OSError:
        return []
    return sorted(str(folder / file) for file in files if pattern.fullmatch(file))


@functools.lru_cache(maxsize=100)
def _read(
    workspace: Workspace, kind: ReportKind, name: str, report: str, key: object
) -> StoredReport | None:
    """Read the file `report`, or return None if it is not a report of the file `name`.

    The cache reads it again only when `key` changes.
    """
    content = workspace.read_report(report)
    page, opening, comment = content.rpartition(_record_opening(kind))
    if opening:
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            return _parse_record(name, report, page, comment)
    if (
        kind == "study"
        and report == f"{_stem(kind, name)}.html"
        and _has_study_heading(content, name)
    ):
        return StoredReport(report, hashlib.sha256(content).hexdigest(), is_replaceable=not opening)
    return None


def _parse_record(name: str, report: str, page: bytes, comment: bytes) -> StoredReport | None:
    """Read the comment at a report's end, or return None if it is another file's."""
    record = json.loads(comment.removesuffix(_RECORD_CLOSING))
    if record["file"] != PurePosixPath(name).name:
        return None
    if record["report"] != PurePosixPath(report).name:
        return None  # A copy under another name is the user's own.
    checksum = hashlib.sha256(page).hexdigest()
    # The gate's first reports had no `checksum`, `not_checked`, `build` or `doubt`.
    if record["version"] != VERSION or record.get("checksum", checksum) != checksum:
        return StoredReport(report, checksum, is_replaceable=False)
    verdict = Verdict(
        passed=record["passed"] is True,
        summary=str(record["summary"]),
        notices=tuple(record["notices"]),
        not_checked=tuple(record.get("not_checked", ())),
    )
    provenance = Provenance(
        digests={str(file): str(digest) for file, digest in dict(record["digests"]).items()},
        release=str(record["release"]),
        build=str(record.get("build", "")),
        doubt=str(record.get("doubt", "")),
    )
    return StoredReport(report, checksum, verdict, provenance)


def _has_study_heading(content: bytes, name: str) -> bool:
    """Return whether a page has the heading of a report of this study."""
    heading = _STUDY_HEADING.search(content)
    if not heading:
        return False
    return html.unescape(heading[1].decode(errors="replace")) == PurePosixPath(name).name

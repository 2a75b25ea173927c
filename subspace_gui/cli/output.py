"""What the commands print. Results go to standard output, and progress to standard error."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from subspace_gui.core.progress import Progress
from subspace_gui.core.wording import NO_GOOD_MATCH, byte_size, count_of, format_of, timecode

if TYPE_CHECKING:
    from subspace_gui.api import (
        Copy,
        Group,
        Hit,
        IndexReport,
        MediaFile,
        Problem,
        Results,
        Status,
        TrainingReport,
    )


def shown(value: object) -> str:
    """Text that is safe in a terminal, whatever a file or label is called."""
    return "".join(char if char.isprintable() else "\ufffd" for char in str(value))


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    """A bar on a terminal; elsewhere, a line for each stage."""
    stage = None
    if not sys.stderr.isatty():

        def log(progress: Progress) -> None:
            nonlocal stage
            if progress.stage != stage:
                click.echo(f"{(stage := progress.stage)}…", err=True)

        yield log
        return

    from tqdm import tqdm

    with tqdm(
        leave=False, bar_format="{desc} {bar} {remaining} left", total=1.0, miniters=0
    ) as bar:

        def show(progress: Progress) -> None:
            nonlocal stage
            loss = "" if progress.loss is None else f", loss {progress.loss:.4g}"
            bar.set_description_str(progress.text + loss, refresh=False)
            if progress.stage != stage:
                stage = progress.stage
                bar.reset()
            bar.update(progress.fraction - bar.n)

        yield show


def print_indexed(report: IndexReport, status: Status) -> None:
    click.echo(f"Read {count_of(report.files_read, 'file')}. The library has {_items(status)}.")
    for note in report.notes:
        click.echo(shown(note))
    _print_problems(report.problems)


def print_training(report: TrainingReport) -> None:
    items = count_of(report.items, "item")
    click.echo(f"Trained {report.settings.title} for {items} in {report.seconds:.1f} s.")


def print_status(status: Status, as_json: bool) -> None:
    if as_json:
        problems = [{"path": str(p.path), "reason": p.reason} for p in status.problems]
        counts = {"files": status.files, "offline": status.offline, "items": status.items}
        click.echo(json.dumps(counts | {"problems": problems}))
        return
    click.echo(f"{count_of(status.files, 'file')}, {status.offline:,} offline, from:")
    for root in status.roots:
        click.echo(f"  {shown(root)}" + " (offline)" * (root in status.offline_roots))
    for index, count in status.items.items():
        hasher = status.hashers[index].title if index in status.hashers else "not trained"
        click.echo(f"{index}: {count_of(count, 'item')}" + (f" ({hasher})" if count else ""))
    _print_problems(status.problems)


def print_results(query: Path, results: Results, as_json: bool) -> None:
    if as_json:
        milliseconds = round(results.milliseconds, 3)
        hits = [hit.as_record() for hit in results.hits]
        record = {"query": os.path.abspath(query), "milliseconds": milliseconds, "results": hits}
        click.echo(json.dumps({**record, "good_match": results.good_match}))
        return
    click.echo(f"{shown(query)}: {results.summary}")
    if results.good_match is False:
        click.echo(NO_GOOD_MATCH)
    click.echo("rank  similarity  hamming         time  same      file")
    for hit in results.hits:
        click.echo(_hit_line(hit))


def print_refusal(query: Path, error: Exception, as_json: bool) -> None:
    if as_json:
        record = {"query": os.path.abspath(query), "milliseconds": None}
        click.echo(json.dumps({**record, "results": [], "error": str(error)}))
    else:
        click.echo(shown(f"{query}: {error}"), err=True)


def print_duplicates(groups: list[list[Copy]], as_json: bool) -> None:
    from subspace_gui.api import freeable_bytes

    if not as_json:
        saving = f" {byte_size(size)} could be freed." if (size := freeable_bytes(*groups)) else ""
        click.echo(f"{count_of(len(groups), 'group')} of copies.{saving}")
    for group in groups:
        if as_json:
            copies = [copy.as_record() for copy in group]
            click.echo(json.dumps({"copies": copies, "freeable_bytes": freeable_bytes(group)}))
            continue
        click.echo()
        for copy in group:
            facts = ", ".join(format_of(copy.item.facts)) if copy.item.facts else ""
            click.echo(f"{copy.relation:28} {copy.extent:24} {shown(copy.path)}")
            click.echo(f"{'':28} {byte_size(copy.item.bytes)}, {shown(facts)}")


def print_files(files: list[MediaFile], as_json: bool) -> None:
    if as_json:
        for file in files:
            click.echo(json.dumps(file.as_record()))
        return
    formats = [", ".join(format_of(file.facts)) if file.facts else "" for file in files]
    width = max(map(len, ["format", *formats]))
    if files:
        click.echo(f"{'taken':16}  {'size':>8}  {'format':{width}}  file")
    for file, format_ in zip(files, formats, strict=True):
        taken = file.taken.isoformat(" ", "minutes") if file.taken else ""
        people = f"  [{', '.join(file.people)}]" if file.people else ""
        place = shown(f"{file.path}{people}") + (" (offline)" if file.offline else "")
        click.echo(f"{taken:16}  {byte_size(file.bytes):>8}  {shown(format_):{width}}  {place}")
    click.echo(f"{count_of(len(files), 'file')}, {byte_size(sum(f.bytes for f in files))}.")


def print_people(groups: list[Group], as_json: bool) -> None:
    if not groups:
        click.echo("The library has no faces. `status` says if any are waiting.", err=True)
    elif as_json:
        for group in groups:
            click.echo(json.dumps(group.as_record()))
    else:
        listed = [group for group in groups if group.name or len(group.faces) > 1]
        click.echo("  group   faces  name, or a file that shows them")
        for group in listed:
            who = shown(group.name or group.faces[0].path) + (" (hidden)" if group.hidden else "")
            click.echo(f"{group.id:7} {len(group.faces):7}  {who}")
        click.echo(f"{count_of(len(groups) - len(listed), 'face')} in no group.")


def _hit_line(hit: Hit) -> str:
    time = hit.timecode or ("" if hit.time is None else timecode(hit.time, tenths=True))
    hamming = "" if hit.hamming is None else hit.hamming
    same = hit.certainty or ""
    row = "" if hit.row is None else f", row {hit.row}"
    labels = f"  [{', '.join(hit.labels)}]" if hit.labels else ""
    place = shown(f"{hit.path}{row}{labels}") + (" (offline)" if hit.offline else "")
    return f"{hit.rank:4}  {hit.similarity:10.3f}  {hamming:>7}  {time:>11}  {same:8}  {place}"


def _items(status: Status) -> str:
    counts = [f"{count_of(n, 'item')} in {index}" for index, n in status.items.items() if n]
    return " and ".join(counts) or "no items"


def _print_problems(problems: list[Problem]) -> None:
    if problems:
        click.echo(f"{count_of(len(problems), 'problem')}:")
    for problem in problems:
        click.echo(shown(f"  {problem.path}: {problem.reason}"))

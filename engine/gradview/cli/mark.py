"""`gradview mark`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from gradview.core.errors import InputError
from gradview.core.wording import counted
from gradview.core.writing import write_whole


def mark(
    folder: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", help="The folder of files that the students handed in."),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.csv", help="Write the table to this file instead of printing it."
        ),
    ] = None,
    assignment: Annotated[
        str | None,
        typer.Option(
            metavar="LINK",
            help="The assignment to mark. Default: the one that most students answered.",
        ),
    ] = None,
    lessons: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="The folder of your own lessons. Default: GRADVIEW_LESSONS."
        ),
    ] = None,
) -> None:
    """Mark the homework that students handed in, and make a CSV table of the marks."""
    from gradview.lessons.gradebook import Status, described, mark_folder
    from gradview.lessons.homework import Assignment
    from gradview.lessons.library import find_lessons

    if output and output.suffix.lower() != ".csv":
        raise InputError(f"--output needs a name that ends in .csv, got {output}")
    try:
        wanted = None if assignment is None else Assignment.from_link(assignment)
    except InputError as error:
        raise InputError(f"--assignment: this link cannot be opened, because {error}") from None
    library = find_lessons(lessons)
    for fault in (*library.problems, *library.all_doubts):
        print(fault, file=sys.stderr)
    book = mark_folder(folder, library.lessons, wanted, leaving_out=output)
    if output:
        write_whole(output, book.as_csv().encode("utf-8-sig"))  # the mark is for Excel
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(book.as_csv().encode())
    statuses = Counter(row.status for row in book.rows if row.status is not Status.MARKED)
    marked = counted(sum(bool(row.marks) for row in book.rows), "file")
    print(f"Marked {marked} of {described(book.assignment)}.", file=sys.stderr)
    for status, count in statuses.items():
        print(f"  {counted(count, 'row')} with the status '{status}'", file=sys.stderr)

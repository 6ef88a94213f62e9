"""`kubesynth outdated`, which lists what is due in a project."""

import json
import sys
from datetime import UTC, datetime

from kubesynth.cli.arguments import Source, TableFormat, TableFormatOption, synthesizing
from kubesynth.errors import OperationError


def outdated(source: Source = None, output_format: TableFormatOption = TableFormat.TABLE) -> None:
    """List what is due: each cluster's end of support, each pin, and the catalog's age.

    Exits 1 if a cluster's standard support ends within 90 days, or has ended.
    """
    from kubesynth.cli.source import members_of
    from kubesynth.config.due import NOTICE_DAYS, due_items

    with synthesizing("Reading"):
        members = members_of(source)
    today = datetime.now(UTC).date()
    items = due_items(members, today)
    if output_format is TableFormat.JSON:
        listed = [item._asdict() | {"clusters": clusters} for item, clusters in items.items()]
        print(json.dumps({"version": 1, "today": str(today), "items": listed}, indent=2))
    else:
        for item, clusters in items.items():
            print(f"{item.status:8}", ": ".join(filter(None, [", ".join(clusters), item.message])))
            if item.place:
                print(" " * 8, item.place)
    due = [
        name for item, names in items.items() if item.status in ("due", "ended") for name in names
    ]
    if due:
        sys.stdout.flush()
        raise OperationError(
            f"standard support ends within {NOTICE_DAYS} days, or has ended, for {', '.join(due)}"
        )

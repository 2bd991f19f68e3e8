"""The time zones of any library, as Arrow names them."""

import datetime
from collections.abc import Iterable
from pathlib import PurePath


def common_zone(zones: Iterable[datetime.tzinfo]) -> str:
    """The name that all these have, or else UTC, as for files that name different zones."""
    # dateutil's zones have no hash.
    names = {zone_name(zone) for zone in {id(zone): zone for zone in zones}.values()}
    return names.pop() if len(names) == 1 else "UTC"


def zone_name(zone: datetime.tzinfo) -> str:
    """A name from the tz database, an offset such as `+05:30`, or UTC for a zone with neither."""
    # zoneinfo has a key, pytz a zone, and dateutil at least the file that it read.
    for attribute in ("key", "zone", "_filename"):
        if isinstance(name := getattr(zone, attribute, None), str):
            return PurePath(name).as_posix().rpartition("zoneinfo/")[2]
    offset = zone.utcoffset(None)
    if not offset:
        return "UTC"
    hours, minutes = divmod(abs(offset) // datetime.timedelta(minutes=1), 60)
    return f"{'-' if offset.days < 0 else '+'}{hours:02}:{minutes:02}"

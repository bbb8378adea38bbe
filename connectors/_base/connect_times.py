"""The dates and times that Kafka Connect and Debezium send as numbers."""

from datetime import datetime, timedelta

TIMES = {  # The nanoseconds in one unit of each kind.
    "Date": 86_400 * 10**9,
    "Timestamp": 10**6,
    "MicroTimestamp": 1000,
    "NanoTimestamp": 1,
}


def written_time(count: int, kind: str) -> str | None:
    """One that no calendar reaches, such as PostgreSQL's infinity, is missing."""
    try:
        moment = datetime(1970, 1, 1) + timedelta(microseconds=count * TIMES[kind] // 1000)
    except OverflowError:
        return None
    return moment.isoformat().removesuffix("T00:00:00")

"""Client settings from flags, the environment and files. No message here shows a secret."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from .._base.errors import InputError

log = logging.getLogger("streamsim")

_PREFIX = "STREAMSIM_KAFKA_"
_DEFAULTS = (
    KafkaAdminClient.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG
)
_OURS = {
    "auto_offset_reset",
    "allow_auto_create_topics",
    "bootstrap_servers",
    "enable_auto_commit",
    "group_id",
    "isolation_level",
    "transactional_id",
    *(f"{part}_{job}" for part in ("key", "value") for job in ("serializer", "deserializer")),
}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def client_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """STREAMSIM_KAFKA_NAME gives a value, and STREAMSIM_KAFKA_NAME_FILE a file that holds it."""
    settings: dict[str, Any] = {}
    for variable, value in os.environ.items():
        if variable.startswith(_PREFIX):
            name = variable.removeprefix(_PREFIX).lower()
            if name.endswith("_file"):
                name, value = name.removesuffix("_file"), _read_secret(value)
            settings[name] = value
    settings |= {
        name.lower().replace(".", "_").replace("-", "_"): value for name, value in given.items()
    }
    return {name: _converted(name, value) for name, value in settings.items()}


def _read_secret(path: str) -> str:
    try:
        return Path(path).read_text().rstrip("\r\n")
    except OSError as error:
        raise InputError(f"cannot read the secret in {path}: {error.strerror}") from None


def _converted(name: str, value: Any) -> Any:
    if name in _OURS:
        raise InputError(f"the Kafka setting {name} is streamsim's own to set")
    if name not in _DEFAULTS:
        raise InputError(f"kafka-python has no setting called {name}")
    default = _DEFAULTS[name]
    try:
        if name == "api_version" and isinstance(value, str | float):
            return tuple(map(int, str(value).split(".")))
        if not isinstance(value, str) or (name, value) == ("acks", "all"):
            return value
        if isinstance(default, bool):
            return _TRUTHS[value.lower()]
        if isinstance(default, int | float) or name.endswith("_bytes"):
            return int(value)
    except (ValueError, KeyError):
        kind = "true or false" if isinstance(default, bool) else "a number"
        raise InputError(f"the Kafka setting {name} takes {kind}") from None
    if default is not None and not isinstance(default, str):
        raise InputError(f"the Kafka setting {name} cannot be given as text")
    return value

"""From settings to estimators, and back."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from ._errors import SettingsError
from ._estimators import LEARNERS, kind_of
from ._settings import LEARNER_SETTINGS, SNAPSHOT_SETTINGS, WINDOW_SETTINGS, Setting, flag
from ._window import RSWindow


def _arguments(settings: Mapping[str, Any], group: Sequence[Setting]) -> dict[str, Any]:
    return {s.argument or s.name: settings[s.name] for s in group if s.name in settings}


def _values(estimator: Any, group: Sequence[Setting]) -> dict[str, Any]:
    params = estimator._get_params()
    return {s.name: params[s.argument or s.name] for s in group if (s.argument or s.name) in params}


def make_learner(settings: Mapping[str, Any]) -> Any:
    name = settings.get("learner") or ("factored" if settings.get("rank") else "gcosla")
    if "learner" not in settings and _is_for_items(settings):
        name = "knn"
    accepted = inspect.signature(LEARNERS[name]).parameters
    for setting in LEARNER_SETTINGS[1:]:
        if setting.name in settings and (setting.argument or setting.name) not in accepted:
            raise SettingsError(f"{flag(setting.name)} does not apply to the {name} learner")
    arguments: dict[str, Any] = {"scale": "standard"} | _arguments(settings, LEARNER_SETTINGS[1:])
    try:
        return LEARNERS[name](**arguments)
    except ValueError as error:
        raise SettingsError(str(error)) from error


def _is_for_items(settings: Mapping[str, Any]) -> bool:
    rule = settings.get("rule")
    return rule in ("standard", "symmetric") or any(name.startswith("knn_") for name in settings)


def make_window(learner: Any, settings: Mapping[str, Any]) -> RSWindow:
    try:
        return RSWindow(learner, **_arguments(settings, WINDOW_SETTINGS + SNAPSHOT_SETTINGS))
    except ValueError as error:
        raise SettingsError(str(error)) from error


def settings_of(window: RSWindow) -> dict[str, Any]:
    return {
        "learner": kind_of(window.learner),
        **_values(window.learner, LEARNER_SETTINGS),
        **_values(window, WINDOW_SETTINGS + SNAPSHOT_SETTINGS),
    }


def reconfigure(window: RSWindow, settings: Mapping[str, Any]) -> None:
    """Take the settings of a later run. Only those of snapshots may differ from the saved."""
    saved = settings_of(window)
    for name in (s.name for s in LEARNER_SETTINGS + WINDOW_SETTINGS if s.name in settings):
        if settings[name] != saved.get(name):
            cause = name if name in saved else "learner"
            raise SettingsError(
                f"{flag(name)} {settings[name]} contradicts the saved setting, "
                f"{cause} = {saved[cause]}; leave it out, or use a new state folder"
            )
    make_window(window.learner, settings)
    vars(window).update(_arguments(settings, SNAPSHOT_SETTINGS))

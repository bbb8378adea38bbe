"""Making a learner and its window from settings, and reading their settings back."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from .._base.errors import SettingsError
from .._base.settings import LEARNER_SETTINGS, SNAPSHOT_SETTINGS, WINDOW_SETTINGS, Setting, flag
from .._learners.base import Learner, learner_class, trainer_of
from .._window.rs_window import RSWindow, parts_of_window
from .._window.window import Window


def _arguments(settings: Mapping[str, Any], group: Sequence[Setting]) -> dict[str, Any]:
    return {s.argument or s.name: settings[s.name] for s in group if s.name in settings}


def _values(params: Mapping[str, Any], group: Sequence[Setting]) -> dict[str, Any]:
    return {s.name: params[s.argument or s.name] for s in group if (s.argument or s.name) in params}


def make_learner(settings: Mapping[str, Any]) -> Learner:
    name = settings.get("learner") or ("factored" if settings.get("rank") else "gcosla")
    if "learner" not in settings and _is_for_items(settings):
        name = "knn"
    if unfit := unfit_settings(name, settings):
        raise SettingsError(f"{flag(unfit[0])} does not apply to the {name} learner")
    read = {"parse_numbers": False} if name == "matcher" else {}  # The readers have done that.
    arguments = read | _arguments(settings, LEARNER_SETTINGS[1:])
    try:
        learner: Learner = learner_class(name)(**arguments)
    except ValueError as error:
        raise SettingsError(str(error)) from error
    return learner


def unfit_settings(learner: str, settings: Mapping[str, Any]) -> list[str]:
    """The names of those that a learner does not take."""
    accepted = inspect.signature(learner_class(learner)).parameters
    given = (setting for setting in LEARNER_SETTINGS[1:] if setting.name in settings)
    unfit = [own.name for own in given if (own.argument or own.name) not in accepted]
    always_scales = learner in ("kernel", "matcher")
    return unfit + ["scale"] * (always_scales and settings.get("scale") == "none")


def _is_for_items(settings: Mapping[str, Any]) -> bool:
    rule = settings.get("rule")
    return rule in ("standard", "symmetric") or any(name.startswith("knn_") for name in settings)


def make_window(learner: Learner, settings: Mapping[str, Any]) -> Window:
    try:
        arguments = _arguments(settings, WINDOW_SETTINGS + SNAPSHOT_SETTINGS)
        return parts_of_window(RSWindow(learner, **arguments))[0]
    except ValueError as error:
        raise SettingsError(str(error)) from error


def settings_of(learner: Learner, window: Window) -> dict[str, Any]:
    return {
        "learner": trainer_of(learner).kind,
        **_values(trainer_of(learner).model.params, LEARNER_SETTINGS),
        **_values(window.params, WINDOW_SETTINGS + SNAPSHOT_SETTINGS),
    }


def reconfigure(learner: Learner, window: Window, settings: Mapping[str, Any]) -> None:
    """Take the settings of a later run. Only those of snapshots may differ from the saved."""
    saved = settings_of(learner, window)
    for name in (s.name for s in LEARNER_SETTINGS + WINDOW_SETTINGS if s.name in settings):
        if settings[name] != saved.get(name):
            cause = name if name in saved else "learner"
            raise SettingsError(
                f"{flag(name)} {settings[name]} contradicts the saved setting, "
                f"{cause} = {saved[cause]}; leave it out, or use a new state folder"
            )
    make_window(learner, settings)
    window.params = window.params | _arguments(settings, SNAPSHOT_SETTINGS)

"""The settings file, which remembers the command's choice of models. It never holds a key."""

import json
import os
from pathlib import Path

from platformdirs import user_config_path

from facthop.errors import InputError

Choices = dict[str, str | None]


def settings_file() -> Path:
    return Path(os.environ.get("FACTHOP_SETTINGS") or user_config_path("facthop") / "settings.json")


def model_choices(
    model: str | None = None,
    base_url: str | None = None,
    encoder: str | None = None,
    planner: str | None = None,
    graph_model: str | None = None,
) -> Choices:
    """The flags, over the remembered choices. A trained folder or a GGUF file is never sent to a remembered server."""
    saved = _saved()
    is_local = model is not None and _is_local(model)
    return {
        "model": model or saved.get("model"),
        "base_url": base_url or (None if is_local else saved.get("base_url")),
        "encoder": encoder or saved.get("encoder"),
        "planner": planner or saved.get("planner"),
        "graph_model": graph_model or saved.get("graph_model"),
    }


def _is_local(model: str) -> bool:
    from facthop.models.llm.causal import PRESETS

    return Path(model).is_file() or any(Path(model).glob("*.safetensors")) or model.lower() in PRESETS


def remember(choices: Choices) -> None:
    path = settings_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({name: value for name, value in choices.items() if value}, indent=1), encoding="utf-8")


def _saved() -> Choices:
    try:
        saved = json.loads(settings_file().read_bytes())
        if not all(isinstance(value, str) for value in saved.values()):
            raise ValueError("each value must be text")
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, AttributeError) as error:
        raise InputError(f"Cannot read {settings_file()} ({error}). Run `facthop models use` to reset it.") from error
    return dict(saved)

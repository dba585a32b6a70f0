"""Our names and the user's text, in the forms that Dagster takes."""

import re

import dagster as dg


def identifier(name: str) -> str:
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def asset_key(study: str, name: str) -> dg.AssetKey:
    return dg.AssetKey([study, identifier(name)])


def resource_key(study: str) -> str:
    return f"study_{study}"


def job_name(study: str) -> str:
    """Never the bare name, since Dagster reserves words such as `config` and `type`."""
    return f"{study}_job"


def as_markdown(text: str) -> str:
    """Markdown that shows `text` as it is: no HTML, link, image or emphasis comes of it. Code spans are kept."""
    parts = re.split(r"(`[^`]+`)", " ".join(text.split()))
    if "``" in text:
        parts = ["".join(parts)]
    return "".join(part if index % 2 else _escape(part) for index, part in enumerate(parts))


def _escape(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]<>&~|#!$]", r"\\\g<0>", text)
    # Bare addresses are made links even when escaped. A word joiner inside one prevents that, and does not show.
    return re.sub(r"(?i)(?<=:)(?=//)|(?<=www)(?=\.)|(?=@)", "\u2060", escaped)

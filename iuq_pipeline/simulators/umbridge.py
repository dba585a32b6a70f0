"""A simulator behind a UM-Bridge server."""

import http.client
import json
import re
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from iuq_core.arrays import Floats
from iuq_core.errors import InputError
from iuq_pipeline.simulators.contract import CallFailed, Problem, Run, one_by_one, run_of
from iuq_pipeline.wording import counted, listed, offer

_SECONDS_TO_CONNECT = 20
_UNAVAILABLE = (401, 403, 404, 429, 502, 503)


class UmBridge:
    """Speaks version 1.0 of the protocol. A server that is away stops the campaign, and no run is blamed for it."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.settings, self.times = problem, problem.settings, len(problem.settings.grid)
        self.url = self.settings.umbridge or ""
        problem.require_inputs([each for vector in self.settings.input_vectors for each in vector], "`input_vectors`")
        problem.require_channels(self.settings.output_vectors, "the simulator's `output_vectors` does not list it")
        try:
            self.request = {"name": self._model(self._ask("Info", None)["models"]), "config": self.settings.config}
            inputs = self._ask("InputSizes", self.request)["inputSizes"]
            outputs = self._ask("OutputSizes", self.request)["outputSizes"]
        except (CallFailed, KeyError) as error:
            raise InputError(f"{self.url} does not answer as a UM-Bridge server: {error.args[0]}") from None
        if inputs != (given := [len(vector) for vector in self.settings.input_vectors]):
            raise InputError(f"{self.url} takes vectors of the sizes {inputs}, and `input_vectors` has {given}.")
        channels = len(self.settings.output_vectors)
        if outputs not in ([self.times] * channels, [self.times * channels]):
            raise InputError(
                f"{self.url} returns vectors of the sizes {outputs}, and the study has {counted(channels, 'channel')} "
                f"in `output_vectors` and {counted(self.times, 'time')} in `time`."
            )

    def run(self, rows: Floats) -> list[Run]:
        return one_by_one(self._run_one, rows)

    def _run_one(self, row: Floats) -> Run:
        values: dict[Any, float] = dict(zip(self.problem.inputs, row.tolist(), strict=True))
        vectors = [[values.get(each, each) for each in vector] for vector in self.settings.input_vectors]
        reply = self._ask("Evaluate", self.request | {"input": vectors})
        try:
            curves = np.array(reply["output"], dtype=float).reshape(len(self.settings.output_vectors), self.times)
        except (KeyError, TypeError, ValueError):
            raise CallFailed("the server's output is not of the sizes that it declared", "unreadable") from None
        return run_of(dict(zip(self.settings.output_vectors, curves, strict=True)))

    def _model(self, models: list[str]) -> str:
        if self.settings.model is None and len(models) != 1:
            raise InputError(f"{self.url} serves the models {listed(models)}. Name one as the simulator's `model`.")
        if self.settings.model is not None and self.settings.model not in models:
            raise InputError(f"{self.url} has no model `{self.settings.model}`. {offer(self.settings.model, models)}")
        return self.settings.model or models[0]

    def _ask(self, route: str, request: dict[str, Any] | None) -> dict[str, Any]:
        status, text = self._exchange(route, request)
        if status in _UNAVAILABLE:
            raise InputError(f"The UM-Bridge server {self.url} answered {status} to /{route}. Finished runs are kept.")
        try:  # the reference server prints Python's spellings of NaN and infinity
            reply = json.loads(re.sub(r"(?<=[\[ ,])-?(nan|inf)(?=[\],])", "null", text))
        except ValueError:
            reply = None
        if status != 200 or not isinstance(reply, dict) or "error" in reply:
            raise CallFailed(f"the server answered {status}: {' '.join(text[:500].split())}")
        return reply

    def _exchange(self, route: str, request: dict[str, Any] | None) -> tuple[int, str]:
        address = urlsplit(self.url)
        kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
        try:
            connection = kind(address.netloc, timeout=_SECONDS_TO_CONNECT)
            connection.connect()
        except (OSError, http.client.InvalidURL) as error:
            raise InputError(
                f"The UM-Bridge server {self.url} cannot be reached: {error}. Start it and run the study again; "
                "finished runs are kept."
            ) from None
        with closing(connection):
            try:
                if route == "Evaluate":  # the campaign keeps the time limit
                    connection.sock.settimeout(None)
                method, body = ("GET", None) if request is None else ("POST", json.dumps(request))
                path = f"{address.path.rstrip('/')}/{route}"
                connection.request(method, path, body, {"Content-Type": "application/json"})
                response = connection.getresponse()
                return response.status, response.read().decode(errors="replace")
            except (OSError, http.client.HTTPException) as error:
                raise CallFailed(f"the server broke off: {error}", from_outside=True) from None

"""What passes between a worker and its parent: a line of JSON, followed by the bytes of its arrays and files."""

import json
import math
from pathlib import Path
from typing import IO, Any

import numpy as np

from iuq_core.errors import InputError
from iuq_pipeline.simulators.contract import CallFailed, Problem, Run
from iuq_pipeline.study.simulator import SimulatorSettings

_KIND = "\0"
"""The key that marks an object which JSON lacks. No name of the user's is spelt so."""


def send(message: Any, stream: IO[bytes]) -> None:
    blocks: list[Any] = []

    def plain(value: Any) -> dict[str, Any]:
        match value:
            case np.ndarray():
                blocks.append(np.ascontiguousarray(value))
                return {_KIND: "array", "shape": value.shape, "dtype": value.dtype.str}
            case bytes():
                blocks.append(value)
                return {_KIND: "bytes", "size": len(value)}
            case SimulatorSettings():
                return {_KIND: "settings", "values": value.model_dump(exclude_unset=True), "folder": str(value.folder)}
            case CallFailed() | InputError():
                return {_KIND: type(value).__name__, "args": value.args}
            case OSError():
                return {_KIND: "OSError", "args": [value.errno, value.strerror, value.filename]}
        return {_KIND: type(value).__name__, **vars(value)}

    stream.write(json.dumps(message, default=plain).encode() + b"\n")
    stream.writelines(blocks)
    stream.flush()


def receive(stream: IO[bytes]) -> Any:
    """The next message. Raises `EOFError` if the sender has ended."""

    def block(size: int) -> bytes:
        if len(content := stream.read(size)) < size:
            raise EOFError
        return content

    def built(fields: dict[str, Any]) -> Any:
        match kind := fields.pop(_KIND, None):
            case None:
                return fields
            case "array":
                dtype = np.dtype(fields["dtype"])
                return np.frombuffer(block(math.prod(fields["shape"]) * dtype.itemsize), dtype).reshape(fields["shape"])
            case "bytes":
                return block(fields["size"])
            case "settings":
                return SimulatorSettings.model_validate(fields["values"], context={"folder": Path(fields["folder"])})
            case "Problem":
                return Problem(inputs=tuple(fields.pop("inputs")), channels=tuple(fields.pop("channels")), **fields)
            case "Run":
                return Run(**fields)
        return {"CallFailed": CallFailed, "InputError": InputError, "OSError": OSError}[kind](*fields["args"])

    if not (line := stream.readline()).endswith(b"\n"):
        raise EOFError
    return json.loads(line, object_hook=built)

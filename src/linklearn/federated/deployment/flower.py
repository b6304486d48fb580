"""The Flower app: it carries letters between the coordinator and the sites."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from flwr.app import Array, ArrayRecord, ConfigRecord, Context, Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid, ServerApp

from linklearn.core.errors import InputError, MethodFailed
from linklearn.federated.deployment.coordinator import Coordinator
from linklearn.federated.deployment.job import Job, Letter
from linklearn.federated.deployment.launch import ACCOUNT, FAILURE
from linklearn.federated.deployment.site import answer
from linklearn.learning.files import save_model

client_app = ClientApp()
server_app = ServerApp()


@client_app.train()
def reply(message: Message, context: Context) -> Message:
    """The file comes from the site's own command line, never from the server."""
    file, name = (bytes.fromhex(str(context.node_config[key])).decode() for key in ("file", "name"))
    state = _arrays(context.state.array_records.get("kept", ArrayRecord()))
    try:
        letter = answer(_letter(message.content), Path(file), name, state)
    except InputError as error:
        print(f"error: {error}", flush=True)
        letter = Letter({"error": str(error).replace(file, name)})
    context.state["kept"] = _record(state)
    return Message(_content(letter), reply_to=message)


@server_app.main()
def coordinate(grid: Grid, context: Context) -> None:
    config = context.run_config
    job, out = Job.from_table(json.loads(str(config["job"]))), Path(str(config["out"]))
    try:
        timeout_s, say = float(config["timeout-s"]), partial(print, flush=True)
        deployed = Coordinator(job, _Post(grid), timeout_s, say).train()
    except (InputError, MethodFailed) as error:
        (out / FAILURE).write_text(str(error), encoding="utf-8")
        return
    save_model(deployed.model, out / "models" / job.name, "federated")
    (out / ACCOUNT).write_text(json.dumps(deployed.account, indent=1), encoding="utf-8")


class _Post:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid

    def nodes(self) -> Iterable[int]:
        return self._grid.get_node_ids()

    def exchange(self, letters: Mapping[int, Letter], timeout_s: float) -> dict[int, Letter | str]:
        # A letter expires with the wait, so that a slow site does not work on an old round.
        messages = [
            Message(_content(letter), node, "train", ttl=timeout_s)
            for node, letter in letters.items()
        ]
        replies = self._grid.send_and_receive(messages, timeout=timeout_s)
        return {each.metadata.src_node_id: _opened(each) for each in replies}


def _opened(message: Message) -> Letter | str:
    if message.has_error():
        return str(message.error.reason)
    try:
        letter = _letter(message.content)
    except (KeyError, TypeError, ValueError, EOFError):
        return "its reply cannot be read"
    return letter.header.get("error", letter)


def _content(letter: Letter) -> RecordDict:
    header = ConfigRecord({"json": json.dumps(letter.header)})
    return RecordDict({"header": header, "arrays": _record(letter.arrays)})


def _letter(content: RecordDict) -> Letter:
    header = json.loads(str(content.config_records["header"]["json"]))
    return Letter(header, _arrays(content.array_records["arrays"]))


def _record(arrays: Mapping[str, np.ndarray]) -> ArrayRecord:
    return ArrayRecord({name: Array(np.ascontiguousarray(each)) for name, each in arrays.items()})


def _arrays(record: ArrayRecord) -> dict[str, np.ndarray]:
    return {name: array.numpy() for name, array in record.items()}

"""The compiler process. It answers pickled requests on its standard streams until EOF."""

import os
import pickle
import sys
from collections.abc import Sequence
from contextlib import suppress

from basketry.runtime.aot.abi import ObjectCode, Signature
from basketry.runtime.aot.snapshot import Snapshot
from basketry.runtime.aot.targets import Target
lazy from basketry.runtime.aot import backend, frontend


def handle_request(
    snapshot: Snapshot, signature: Signature, targets: Sequence[Target]
) -> ObjectCode | str:
    """Return the object code, or the message of the compiler's error."""
    try:
        module_ir, entry_name, result_shape = frontend.generate_ir(snapshot, signature)
        object_files = [
            backend.emit_object_file(module_ir, entry_name, target) for target in targets
        ]
    except Exception as error:
        return str(error) or repr(error)
    return ObjectCode(result_shape, object_files)


def serve_requests() -> None:
    response_descriptor = os.dup(sys.stdout.fileno())
    # A print to standard output would corrupt a response.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    with (
        suppress(EOFError, OSError, KeyboardInterrupt),
        os.fdopen(response_descriptor, "wb") as responses,
    ):
        while True:
            pickle.dump(handle_request(*pickle.load(sys.stdin.buffer)), responses)
            responses.flush()


if __name__ == "__main__":
    serve_requests()

"""The embedded Ray's own process. It prints Ray's port, and lives until its input is closed.

The system closes that input when the parent dies, so not even a killed study leaves Ray behind.
"""

import logging
import os
import signal
import sys
from contextlib import redirect_stdout

_LEAN = {
    # ClusterWorkers that Ray starts ahead lack the job's environment, and would never be used.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    os.environ.update(_LEAN)
    import ray

    with redirect_stdout(sys.stderr):
        ray.init(
            "local",
            num_cpus=int(sys.argv[1]) if sys.argv[1] else None,
            include_dashboard=False,
            logging_level=logging.WARNING,
            log_to_driver=False,
        )
    print(ray.get_runtime_context().gcs_address.rpartition(":")[2], flush=True)
    sys.stdin.read()
    ray.shutdown()


if __name__ == "__main__":
    main()

"""The embedded Ray's own process. It prints Ray's port, and lives until its input is closed.

The system closes that input when the parent dies, so not even a killed study leaves Ray behind.
"""

import logging
import os
import signal
import sys
from contextlib import redirect_stdout

_LEAN = {
    # Workers that Ray starts ahead lack the job's environment, and would never be used.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    os.environ.update(_LEAN)
    # Ray's processes must not inherit the pipe. On Windows, Python cannot start with a pipe as its
    # input while another process is waiting to read from it.
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    import ray

    with redirect_stdout(sys.stderr):
        ray.init(
            "local",
            num_cpus=int(sys.argv[1]) if sys.argv[1] else None,
            include_dashboard=False,
            logging_level=logging.WARNING,
            log_to_driver=False,
            # On one node, Ray would ask for one worker at a time, and wait until it had started.
            _system_config={"max_pending_lease_requests_per_scheduling_category": 64},
        )
    print(ray.get_runtime_context().gcs_address.rpartition(":")[2], flush=True)
    os.read(lifeline, 1)
    ray.shutdown()


if __name__ == "__main__":
    main()

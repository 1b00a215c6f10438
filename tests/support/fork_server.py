"""Run scripts in separate processes that are forked from one server, so that slow imports run only once."""

import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
import traceback

TIMEOUT_SECONDS = 240
PRELOAD_MODEL_MODULES = """
import kelma.detector, kelma.taggers.finetune.training, transformers.models.bert.modeling_bert
kelma.detector.load_general_frequencies()
"""


class ForkServer:
    """A process that runs the script `preload` in `environment`, and then forks for each script."""

    def __init__(self, preload, environment=None):
        self.process = subprocess.Popen(
            [sys.executable, "-m", __name__, preload],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run_script(self, script, *arguments, environment=None):
        """Run `script` with `arguments` in `sys.argv`, and return a CompletedProcess with its output."""
        request = [script, list(map(str, arguments)), environment or dict(os.environ)]
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return subprocess.CompletedProcess(arguments, *json.loads(self.process.stdout.readline()))

    def close(self):
        self.process.communicate()


def _run_in_child(script, arguments, environment):
    """Return the exit status, standard output and standard error of `script` in a forked process."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        if not (pid := os.fork()):
            os.dup2(stdout.fileno(), 1)
            os.dup2(stderr.fileno(), 2)
            os.environ.update(environment)
            sys.argv[1:] = arguments
            signal.alarm(TIMEOUT_SECONDS)
            try:
                exec(script, {"__name__": "__main__"})
                sys.stdout.flush()
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        exit_status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        stdout.seek(0)
        stderr.seek(0)
        return exit_status, stdout.read().decode(), stderr.read().decode()


if __name__ == "__main__":
    gc.disable()
    exec(sys.argv[1], {})
    gc.freeze()
    gc.enable()
    for line in sys.stdin:
        print(json.dumps(_run_in_child(*json.loads(line))), flush=True)
    os._exit(0)  # Finalizing torch's modules takes a second.

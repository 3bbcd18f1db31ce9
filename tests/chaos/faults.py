"""Each kind of fault. One returns once it has surely struck, often before the recovery is over."""

import shutil
import signal
import time
from functools import partial

from tests.chaos.launcher import COMMIT_STEPS
from tests.cluster import wait_until


class Havoc:
    def __init__(self, cluster, broker, load, rng):
        self._cluster, self._broker, self._load, self._rng = cluster, broker, load, rng

    def strike(self, name):
        FAULTS[name](self, self._rng.choice(self._cluster.workers))

    def _spring(self, worker, step, action):
        trap = self._arm(worker, step, action)
        wait_until(lambda: not trap.exists(), f"the trap at {step}")

    def _arm(self, worker, step, action):
        worker.state.mkdir(exist_ok=True)
        draft = worker.state / "trap.draft"
        draft.write_text(f"{step} {action}")
        return draft.rename(worker.state / "trap")

    def kill(self, worker):
        time.sleep(self._rng.random())
        worker.kill()
        worker.start()

    def kill_at(self, worker, step):
        self._spring(worker, step, "kill")
        worker.wait()
        worker.start()

    def kill_while_restoring(self, worker):
        worker.kill()
        shutil.rmtree(worker.state)
        self._arm(worker, "mid-restore", "kill")
        worker.start()
        assert worker.wait(120) == -signal.SIGKILL, worker.log
        worker.start()

    def freeze(self, worker):
        self._cluster.wait_ready()
        time.sleep(self._rng.random() / 2)
        worker.process.send_signal(signal.SIGSTOP)
        self._thaw_once_replaced(worker)

    def freeze_at(self, worker, step):
        self._spring(worker, step, "freeze")
        self._thaw_once_replaced(worker)

    def freeze_while_taking_over(self, worker):
        """It wakes with an assignment that is out of date, and may cut the new owners off."""
        worker.kill()
        trap = self._arm(worker, "after-take-over", "freeze")
        worker.start()
        wait_until(lambda: not trap.exists(), "the take-over")
        self._thaw_once_replaced(worker)

    def _thaw_once_replaced(self, worker):
        self._cluster.workers.remove(worker)
        try:
            self._cluster.wait_ready()
            time.sleep(0.3)
        finally:
            self._cluster.workers.append(worker)
            worker.process.send_signal(signal.SIGCONT)

    def terminate(self, worker):
        self._cluster.wait_ready()
        assert worker.stop() == 0, worker.log
        worker.start()

    def join_and_leave(self, worker):
        self._cluster.add_worker()
        self._cluster.wait_ready()
        assert self._cluster.remove_worker(worker) == 0, worker.log

    def wipe(self, worker):
        worker.kill()
        shutil.rmtree(worker.state)
        worker.start()

    def corrupt(self, worker, pattern):
        self._spring(worker, "mid-store", "kill")
        worker.wait()
        files = [file for file in worker.state.rglob(pattern) if file.stat().st_size]
        if not files:
            # Opening a database moves its log into a table file.
            worker.start()
            return self.corrupt(worker, pattern)
        for file in files:
            with file.open("r+b") as opened:
                opened.seek(self._rng.randrange(file.stat().st_size))
                opened.write(self._rng.randbytes(16))
        return worker.start()

    def fill(self, worker):
        self._spring(worker, "after-commit", "fill")
        assert worker.wait() == 1, worker.log
        assert worker.log.splitlines()[-1].startswith("aislewise: "), worker.log
        worker.start()

    def restart_broker(self, _worker, how):
        # A worker that is still starting would give up on a broker that is away.
        self._cluster.wait_ready()
        with self._load.paused:
            self._load.send(3000)
            self._cluster.disconnect()
            getattr(self._broker, how)()
            self._broker.start()
            self._cluster.wait_ready()

    def abort_input(self, _worker):
        for outcome in ("commit", "abort", "abort", "commit"):
            self._load.send(300, "lz4", outcome)


FAULTS = {
    "kill": Havoc.kill,
    **{f"kill {step}": partial(Havoc.kill_at, step=step) for step in COMMIT_STEPS},
    "kill while restoring": Havoc.kill_while_restoring,
    "freeze": Havoc.freeze,
    **{f"freeze {step}": partial(Havoc.freeze_at, step=step) for step in COMMIT_STEPS[:-1]},
    "freeze while taking over": Havoc.freeze_while_taking_over,
    "SIGTERM": Havoc.terminate,
    "join and leave": Havoc.join_and_leave,
    "wiped folder": Havoc.wipe,
    "corrupt log": partial(Havoc.corrupt, pattern="*.log"),
    "corrupt table files": partial(Havoc.corrupt, pattern="*.sst"),
    "corrupt manifest": partial(Havoc.corrupt, pattern="MANIFEST-*"),
    "full folder": Havoc.fill,
    "broker stopped": partial(Havoc.restart_broker, how="stop"),
    "broker killed": partial(Havoc.restart_broker, how="kill"),
    "aborted input": Havoc.abort_input,
}

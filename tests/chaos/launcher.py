"""`aislewise`, with a trap at each step of a worker's commit and restore.

Writing "STEP ACTION" to the file `trap` in the state folder arms one. The file is removed as the
trap springs.
"""

import os
import resource
import signal
import sys
from pathlib import Path

ACTIONS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "freeze": lambda: os.kill(os.getpid(), signal.SIGSTOP),
    # From now on every write to a file fails, as on a full disk.
    "fill": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
}
COMMIT_STEPS = (
    "before-begin",
    "after-begin",
    "mid-write",
    "after-write",
    "after-confirm",
    "after-commit",
    "mid-store",
)


def install_traps(trap):
    from aislewise.streams.kafka.faust_internals.transactions import Transactions
    from aislewise.streams.kafka.tables import TablePartition

    def armed(step):
        words = trap.read_text().split() if trap.exists() else []
        return words[1] if words[:1] == [step] else None

    def reach(step):
        if action := armed(step):
            trap.unlink()
            ACTIONS[action]()

    def wrap(name, before, after):
        original = getattr(Transactions, name)

        async def wrapped(self, *arguments):
            reach(before)
            result = await original(self, *arguments)
            reach(after)
            return result

        setattr(Transactions, name, wrapped)

    write, store = Transactions.write, TablePartition.write

    async def write_in_halves(self, batches):
        if not armed("mid-write") or len(batches) < 2:
            return await write(self, batches)
        ends = await write(self, dict(list(batches.items())[::2]))
        reach("mid-write")
        return ends | await write(self, dict(list(batches.items())[1::2]))

    def store_and_reach(self, *arguments):
        store(self, *arguments)
        reach("mid-restore" if sys._getframe(1).f_code.co_name == "restore" else "mid-store")

    Transactions.write, TablePartition.write = write_in_halves, store_and_reach
    wrap("take_over", "before-take-over", "after-take-over")
    wrap("begin", "before-begin", "after-begin")
    wrap("write", "before-write", "after-write")
    wrap("confirm_membership", "before-confirm", "after-confirm")
    wrap("commit", "before-commit", "after-commit")


if __name__ == "__main__":
    from aislewise.cli.main import main

    install_traps(Path(sys.argv[sys.argv.index("--state") + 1]) / "trap")
    main()

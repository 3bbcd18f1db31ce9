"""The same job on each engine."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from benchmarks import workloads
from benchmarks.engines import ENGINES, UNBATCHED
from benchmarks.latency import probe, purchase_probe
from benchmarks.meters import show, spread
from benchmarks.rig import Rig

_PROBE_SECONDS = 3


async def peers(broker, options):
    """`cpu_ratio` is our lead in events per CPU-second, on the workload where it is least."""
    results = {}
    for name in _available(options.workloads, options):
        results[name] = {}
        for engine in options.engines:
            figures = await _measure(broker, ENGINES[engine], name, options, with_latency=True)
            results[name][engine] = show(f"{name}, {engine}", figures)
    others = [name for name in options.engines if name != "aislewise"]
    ratios = {
        ratio: {
            peer: min(_lead(each["aislewise"], each[peer], measure) for each in results.values())
            for peer in others
            if results and "aislewise" in options.engines
        }
        for ratio, measure in (
            ("cpu_ratio", "events_per_cpu_second"),
            ("clock_ratio", "events_per_second"),
        )
    }
    for name, ratio in ratios.items():
        show(name, ratio)
    return {"commit_ms": options.commit_ms, "workloads": results, **ratios}


async def quick(broker, options):
    """Aislewise alone, for tuning."""
    results = {}
    for name in _available(options.workloads, options):
        profile = options.profile and options.profile.with_stem(f"{options.profile.stem}-{name}")
        figures = await _measure(broker, ENGINES["aislewise"], name, options, profile=profile)
        results[name] = show(name, figures)
    return results


async def batching(broker, options):
    """The worker against its own stages, driven one message at a time by stock Faust."""
    name = next(iter(_available(["purchases", "skewed"], options)))
    ours, stock = [
        show(f"{name}, {engine.name}", await _measure(broker, engine, name, options))
        for engine in (ENGINES["aislewise"], UNBATCHED)
    ]
    ratio = show("lead", {"cpu_ratio": _lead(ours, stock, "events_per_cpu_second")})
    return {"workload": name, "aislewise": ours, UNBATCHED.name: stock, **ratio}


def _available(names, options):
    if "purchases" in names and not options.purchases:
        print("The real purchases are left out: name their folder with --purchases.")
    return [name for name in names if name != "purchases" or options.purchases]


def _lead(ours, theirs, measure):
    return ours[measure]["median"] / theirs[measure]["median"]


async def _measure(broker, engine, name, options, with_latency=False, profile=None):
    share = 1 if options.same_size else engine.share
    if name == "purchases":
        workload = workloads.real_purchases(options.purchases, options.events, share)
    else:
        workload = getattr(workloads, name)(round(options.events * share))
    async with Rig(broker, engine, options.commit_ms) as rig:
        rig.start()
        await rig.rounds(workload, engine.warm_ups)
        with _profiling(rig.processes[0].pid, profile):
            rounds = await rig.rounds(workload, options.repeats)
        figures = {"events": len(workload), **spread(rounds), "peak_mb": rig.peak_megabytes()}
        if with_latency:
            make_probe = purchase_probe(rig.last_client)
            figures["tag_latency"] = await probe(rig, "item-tags", make_probe, _PROBE_SECONDS)
        return figures


@contextmanager
def _profiling(pid, path):
    if not path:
        yield
        return
    options = ["--format=raw", "--nonblocking", "--gil", f"--pid={pid}", f"--output={path}"]
    with subprocess.Popen([Path(sys.executable).with_name("py-spy"), "record", *options]) as spy:
        try:
            yield
        finally:
            spy.send_signal(signal.SIGINT)

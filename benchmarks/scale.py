"""One worker under load, with much state, restoring, and beside a second one."""

import math
import time

from benchmarks import workloads
from benchmarks.engines import ENGINES, FAUST_AT_LEAST_ONCE
from benchmarks.latency import probe, request, time_to_first_tag
from benchmarks.meters import show, spread
from benchmarks.rig import Rig

AISLEWISE = ENGINES["aislewise"]


async def latency(broker, options):
    """Requests' delays while views and purchases arrive at half of the rate of a backlog."""
    async with Rig(broker, AISLEWISE) as rig:
        for _ in range(options.workers):
            rig.start()
        *_, full = await rig.rounds(workloads.skewed(options.events), 2)
        half = options.load or full["events_per_second"] / 2
        workload = workloads.skewed(round(half * options.seconds)).of("loaded")
        await rig.add_users(workload)
        load = list(workload.events())
        began = time.monotonic(), rig.cpu_seconds()
        delays = await probe(
            rig, "filtered-recommendations", request(workload), options.seconds, load, half
        )
        figures = {
            "full_per_second": full["events_per_second"],
            "load_per_second": half,
            "shoppers": len(workload.female),
            "worker_cores": (rig.cpu_seconds() - began[1]) / (time.monotonic() - began[0]),
            "events_behind_seconds": await rig.time_to_catch_up(),
        }
    return show("requests", figures | delays)


async def memory(broker, options):
    """Each shopper has a profile and a purchase. Then come rounds of events from all of them."""
    results = {}
    for shoppers in options.shoppers:
        items = shoppers // 10
        async with Rig(broker, AISLEWISE) as rig:
            rig.start()
            so_far = workloads.population(shoppers, items)
            await rig.add_users(so_far)
            await rig.count(so_far)
            rounds = []
            for seed in range(options.repeats):
                more = workloads.simulated(options.events, shoppers, items, seed=seed)
                rounds.append(await rig.count(more, after=so_far))
                so_far = so_far.then(more)
            figures = {"items": items, "peak_mb": rig.peak_megabytes(), **spread(rounds)}
        results[shoppers] = show(f"{shoppers:,} shoppers", figures)
    first, *_, last = [*results.values()] * 2
    kept = {
        name: last[name]["median"] / first[name]["median"]
        for name in ("events_per_cpu_second", "events_per_second")
    }
    return {"shoppers": results, "throughput_kept": show("throughput kept", kept)}


async def restore(broker, options):
    """Both restore one key a user. Faust runs at least once, as it then recovers sooner."""
    ours, stock = [
        show(engine.name, await time_restore(broker, engine, options.size, options.repeats))
        for engine in (AISLEWISE, FAUST_AT_LEAST_ONCE)
    ]
    ratios = {
        f"{name}_ratio": stock[name]["median"] / ours[name]["median"]
        for name in ("seconds", "seconds_less_start_up")
        # A restore this short is lost in how much start-up varies.
        if ours[name]["median"] > 0.5
    }
    return {"keys": options.size, "aislewise": ours, "faust": stock, **show("lead", ratios)}


async def time_restore(broker, engine, users, repeats):
    """From starting with an empty folder to the tag for a purchase by a restored user."""
    async with Rig(broker, engine) as rig:
        await _fill(rig, workloads.population(100, 1).of("first"))
        start_up = min([await time_to_first_tag(rig, "first") for _ in range(2)])
        await _fill(rig, workloads.population(users, 1))
        times = [await time_to_first_tag(rig, "default") for _ in range(repeats)]
    rounds = [{"seconds": each, "seconds_less_start_up": each - start_up} for each in times]
    return spread(rounds)


async def _fill(rig, workload):
    if rig.engine is AISLEWISE:
        rig.start()
        await rig.add_users(workload)
        rig.stop()
    else:
        # What Faust would write itself, in minutes.
        await rig.create("tags-genders-changelog", like="shoppers-changelog")
        await rig.send(
            ("tags-genders-changelog", key, b"%d" % (b"female" in event))
            for _, key, event in workload.profiles()
        )


async def workers(broker, options):
    """How CPU per event grows with a second worker, and from that an estimate for many."""
    workload, results = workloads.skewed(options.events), {}
    for count in (1, 2):
        async with Rig(broker, AISLEWISE) as rig:
            for _ in range(count):
                rig.start()
            await rig.rounds(workload, 1)
            results[count] = show(count, spread(await rig.rounds(workload, options.repeats)))
            rig.check_all_worked()
    one, two = (each["events_per_cpu_second"]["median"] for each in results.values())
    summary = {
        "cpu_per_event_growth": one / two - 1,
        "estimated_cores_for_a_million_a_second": math.ceil(1e6 / two),
    }
    return {"workers": results, **show("two workers", summary)}

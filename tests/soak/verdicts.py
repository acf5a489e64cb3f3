"""What a soak must show. Each function takes observations, and yields what is wrong with them."""
import collections
import dataclasses
import statistics

UNIT_BYTES = 1 << 16
ALLOWED_GROWTH = {"memory_kb": 512, "descriptors": 4}


@dataclasses.dataclass
class Step:
    """Each node's task writes `units`, prints `ran` and exits with `status`."""
    nodes: list
    units: int
    status: int
    pause_s: float = 0
    job: int = None
    number: int = None
    profile: dict = None

    @property
    def name(self):
        return f"{self.job}.{self.number}"

    @property
    def whole_nodes(self):
        """Those whose final part the server claims to have."""
        if not self.profile:
            return set()
        return ({row["node"] for row in self.profile["nodes"]}
                - set(self.profile["quality"]["missing_nodes"] or ()))


def harmed_output(steps, output):
    expected = [line for step in steps
                for line in ["ran"] * len(step.nodes) + [f"status {step.status}"]]
    lines = [line for line in output.splitlines()
             if not line.startswith("dcprof: ") and not line.endswith("Exited with exit code 3")]
    if lines != expected:
        yield f"job {steps[0].job} printed:\n{output}"


def wrong_profile(step, spared_node):
    if spared_node in set(step.nodes) - step.whole_nodes:
        yield f"{step.name} lacks {spared_node}, where nothing was killed"
    if not step.profile:
        return
    missing = sorted(set(step.nodes) - step.whole_nodes)
    said = step.profile["state"], sorted(step.profile["quality"]["missing_nodes"] or ())
    if said != ("partial" if missing else "complete", missing):
        yield f"{step.name} lacks {missing}, but says {said}"
    written = {row["node"]: (row["write_bytes"] or 0) // UNIT_BYTES
               for row in step.profile["nodes"]}
    for node, units in written.items():
        if units > step.units or (units < step.units and node in step.whole_nodes):
            yield f"{step.name} shows {units} units written on {node}, not {step.units}"
    total = (step.profile["totals"]["write_bytes"] or 0) // UNIT_BYTES
    if not missing and total != step.units * len(step.nodes):
        yield f"{step.name} shows {total} units written in all"


def lost_parts(steps, spooled):
    """Every final part passes through a spool, so the two counts are equal."""
    stored = collections.Counter((step.job, node) for step in steps for node in step.whole_nodes)
    for job, node in sorted(set(stored) | set(spooled)):
        if stored[job, node] != spooled[job, node]:
            yield (f"job {job}: {node} spooled {spooled[job, node]} final parts, "
                   f"and the server has {stored[job, node]}")


def growth(program, samples):
    """By medians, as a reporter's memory is a sawtooth and the server's follows its merges."""
    for figure, allowed in ALLOWED_GROWTH.items():
        values = [sample[figure] for sample in samples]
        early, late = map(statistics.median, (values[:len(values) // 2], values[len(values) // 2:]))
        if late > early + max(allowed, early / 20):
            yield f"{program}: {figure} grew from {early} to {late}"

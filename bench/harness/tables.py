"""One device's results as Markdown, aligned so that a terminal shows them well too."""

from collections.abc import Iterator, Sequence

from .arrays import KERNELS
from .gradients import ROWS as GRADIENTS
from .model import COSTS, rate_limits
from .overheads import PROBES
from .results import Results

Line = Sequence[str]


def number(value: float | None) -> str:
    """Three significant digits, without an exponent for large ones."""
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def ratio(value: float | None, reference: float | None) -> str:
    return f"{value / reference:.2f}" if value and reference else ""


def table(heading: Line, lines: Sequence[Line]) -> str:
    """Leaves out empty columns. All but the first are aligned right."""
    columns = [column for column in zip(heading, *lines, strict=True) if any(column[1:])]
    padded = []
    for i, (title, *cells) in enumerate(columns):
        width = max(map(len, [title, *cells]))
        pad, rule = (str.rjust, "-" * (width - 1) + ":") if i > 0 else (str.ljust, "-" * width)
        padded.append([pad(text, width) for text in (title, rule, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))


def best_pyfr(results: Results, row: str, variant: str = "") -> tuple[float | None, str]:
    """The rate and name of its faster backend."""
    names = ("OpenCL", "CUDA", "OpenMP")
    rates = [(rate, name) for name in names if (rate := results.rate(row, f"pyfr-{name.lower()}{variant}"))]
    return max(rates) if rates else (None, "")


def flop_rate(results: Results, row: str) -> float | None:
    best = results.best(row)
    return best["gdofs_per_second"] * best["flops_per_dof"] if best else None


def rate_table(results: Results) -> str:
    lines = []
    for row in results.samples:
        if not (rate := results.rate(row)):
            continue
        best, baseline = results.best(row), results.rate(row, "baseline")
        peers = []
        for pyfr, backend in (best_pyfr(results, row), best_pyfr(results, row, "-lobatto")):
            peers += [f"{number(pyfr)} ({backend})" if pyfr else "", ratio(rate, pyfr)]
        limits = rate_limits(best, results.ceilings())
        lines.append([
            row, number(best["dofs"] / 1e6), number(rate), number(baseline), ratio(rate, baseline),
            *peers, number(flop_rate(results, row)),
            *(f"{rate / limit:.0%}" for limit in (*limits, min(limits))),
        ])  # fmt: skip
    heading = "Row|MDOF|GDOF/s|Baseline|Ratio|PyFR|Ratio|PyFR, Lobatto|Ratio|"
    heading += "GFLOP/s|Of bandwidth|Of FMA peak|Of roofline"
    return table(heading.split("|"), lines)


def flow_table(results: Results) -> str:
    lines = [
        [row, number(best["dofs"] / 1e6), number(rate), number(best["step_seconds"] * 1e3)]
        for row in results.samples
        if (rate := (best := results.best(row)).get("flow_gdofs_per_second"))
    ]
    return table(["Row", "MDOF", "GDOF/s", "A step, in ms"], lines)


def gradient_table(results: Results) -> str:
    lines = []
    for row, work in GRADIENTS.items():
        if run := results.best(row):
            plain, forward, backward = (run[f"{part}_seconds"] for part in ("plain", "forward", "backward"))
            lines.append([
                work, f"{run['steps']:,.0f}", f"{run['repeated_steps']:,.0f}",
                ratio(forward, plain), ratio(backward, plain), ratio(forward + backward, plain),
            ])  # fmt: skip
    return table(["Gradient, in plain runs", "Steps", "Repeated", "Forward", "Backward", "Both"], lines)


def pair_table(results: Results) -> str:
    peak = results.ceilings().get("fma64_gflops_per_second")
    lines = []
    for row in results.samples:
        if not (rate := (best := results.best(row)).get("gpairs_per_second")):
            continue
        loop, flops = best["loop_gpairs_per_second"], rate * best["flops_per_pair"]
        lines.append([
            row, number(best["nodes"]), number(rate), number(loop), ratio(rate, loop), number(flops),
            f"{flops / peak:.0%}" if peak else "", seconds(best["geometry_seconds"]),
        ])  # fmt: skip
    heading = "Row|Nodes|Gpairs/s|TBB loop|Ratio|GFLOP/s|Of FMA peak|Making the geometry"
    return table(heading.split("|"), lines)


def array_table(results: Results) -> str:
    bandwidth = results.ceilings().get("gbytes_per_second")
    lines = []
    for kernel in KERNELS:
        own, peer = (results.best(f"array-{kernel}", program) for program in ("opflow", "pyopencl"))
        if not own or not bandwidth:
            continue
        rate, peer_rate = own["gbytes_per_second"], peer.get("gbytes_per_second")
        lines.append([
            f"array-{kernel}", number(own["entries"] / 1e6), number(rate), f"{rate / bandwidth:.0%}",
            number(peer_rate), ratio(rate, peer_rate),
        ])  # fmt: skip
    return table(["Row", "Million entries", "GB/s", "Of bandwidth", "pyopencl", "Ratio"], lines)


def comparisons(results: Results) -> Iterator[Line]:
    for row in results.samples:
        for suffix, other in (
            ("-float32", "float64"),
            ("-prisms", "tetrahedra"),
            ("-gmsh", "a periodic box"),
        ):
            if row.endswith(suffix):
                yield f"{row}, over {other}", ratio(results.rate(row), results.rate(row.removesuffix(suffix)))
        if predicted := results.predicted_rate(row):
            work = f"{row}, over the {number(predicted)} GDOF/s that its parts predict"
            yield work, ratio(results.rate(row), predicted)
    for work, row, reference in [
        ("Flop rate of order 7, over order 6", "wave-7", "wave-6"),
        ("Flop rate of order 8, over order 6", "wave-8", "wave-6"),
        ("Flop rate of elasticity (9 fields), over Maxwell", "elasticity-4", "maxwell-4"),
    ]:
        yield work, ratio(flop_rate(results, row), flop_rate(results, reference))
    for row, what in (
        ("monitor", "an energy monitor"),
        ("probes", f"{PROBES} probes of the pressure"),
        ("receivers", "1,000 receivers"),
        ("sources", "100 point sources"),
    ):
        if run := results.best(row):
            slowdown = ratio(run["monitored_step_seconds"], run["plain_step_seconds"])
            yield f"Time with {what} at every step, over none", slowdown
    if run := results.best("average"):
        slowdown = ratio(run["averaged_step_seconds"], run["plain_step_seconds"])
        yield "Time with an average of all fields at every tenth step, over none", slowdown
    if run := results.best("checkpoint"):
        yield f"Writing a checkpoint of {megabytes(run['bytes'])}", seconds(run["write_seconds"])
        yield "Of that, the run waits", seconds(run["wait_seconds"])


def seconds(value: float) -> str:
    return f"{number(value)} s"


def microseconds(value: float) -> str:
    return f"{number(value * 1e6)} µs"


def megabytes(value: float) -> str:
    return f"{number(value / 1e6)} MB"


def start_up(results: Results) -> Iterator[Line]:
    if start := results.best("start"):
        for caches in ("cold", "warm"):
            step, process = start[f"{caches}_step_seconds"], start[f"{caches}_process_seconds"]
            yield f"Launch to the end of the first step, {caches} caches", seconds(step)
            yield f"The whole process with its errors, {caches} caches", seconds(process)
        yield "Kernels built for a new mesh", f"{start['new_mesh_builds']:.0f}"


def set_up(results: Results) -> Iterator[Line]:
    small, large = results.best("setup-small"), results.best("setup-large")
    for run in filter(None, (small, large)):
        mesh = f"{run['elements']:,.0f} tetrahedra"
        yield f"Set-up of {mesh} from a binary file, order 2", seconds(run["setup_seconds"])
        yield f"The whole process but its steps, {mesh}", seconds(run["outside_steps_seconds"])
        yield f"Peak resident memory, {mesh}", megabytes(run["peak_bytes"])
    if small and large:
        growth = large["elements"] / small["elements"]
        for cost, name in (("Set-up time", "setup_seconds"), ("Memory", "peak_bytes")):
            yield f"{cost} for {growth:.1f} times the elements", ratio(large[name], small[name])
    if run := results.best("memory"):
        work = f"Peak resident memory with a state of {megabytes(run['state_bytes'])}"
        yield work, megabytes(run["peak_bytes"])


def solving(results: Results) -> Iterator[Line]:
    for shape in ("tetrahedra", "hexahedra"):
        if not (run := results.best(f"poisson-{shape}")):
            continue
        further = run["further_seconds"]
        problem = f"{run['unknowns']:,.0f} unknowns on {shape}, in {run['iterations']:.0f} iterations"
        yield f"Poisson's equation with {problem}", seconds(run["first_seconds"])
        yield (
            f"Each further solve, at {number(run['unknowns'] / further / 1e6)} million a second",
            seconds(further),
        )
        yield "That, in stages of the baseline's wave", ratio(further, run.get("stage_seconds"))
    if run := results.best("shedding"):
        yield "The start of the shedding by `esdirk3`", seconds(run["implicit_seconds"])
        yield "The time of explicit steps, over that", ratio(run["explicit_seconds"], run["implicit_seconds"])


def scheduling(results: Results) -> Iterator[Line]:
    if chain := results.best("chain"):
        program = f"{chain['instructions']:,.0f} instructions"
        yield f"Writing down {program} and inferring their types", seconds(chain["define_seconds"])
        yield "Compiling them, from types to generated code", seconds(chain["compile_seconds"])
        yield "Of that, scheduling and planning memory", seconds(chain["schedule_seconds"])
        yield "Their whole first call, with the kernel already built", seconds(chain["first_call_seconds"])
        yield "Replay of an instruction", microseconds(chain["replay_seconds"] / chain["instructions"])


def conversions(results: Results) -> Iterator[Line]:
    for run in filter(None, map(results.best, ("conversions-small", "conversions-large"))):
        pointwise = run["pointwise_seconds"]
        yield f"A pointwise operator on {run['elements']:,.0f} tetrahedra", microseconds(pointwise)
        for work, name in [
            ("The same as a user's loop kernel", "loop_kernel"),
            ("`to_array`", "to_array"),
            ("`to_field`", "to_field"),
            ("`project` from order 4 to 3", "project_down"),
            ("`project` from order 3 to 4", "project_up"),
        ]:
            yield f"{work}, over that", ratio(run[f"{name}_seconds"], pointwise)


def describe_ceilings(results: Results) -> str:
    if not (ceilings := results.ceilings()):
        return ""
    return (
        f"Best of {len(results.samples['ceilings']['device'])}. "
        f"Ceilings: {number(ceilings['gbytes_per_second'])} GB/s, "
        f"{number(ceilings['fma64_gflops_per_second'])} GFLOP/s in float64 and "
        f"{number(ceilings['fma32_gflops_per_second'])} in float32, "
        f"{microseconds(ceilings['queued_launch_seconds'])} for a queued launch."
    )


def markdown(results: Results) -> str:
    rates = rate_table(results)
    others = [*comparisons(results), *start_up(results), *set_up(results), *scheduling(results)]
    others += [*conversions(results), *solving(results)]
    parts = [
        f"## {results.device}" + (", at tiny sizes" if results.size == "tiny" else ""),
        describe_ceilings(results),
        rates and f"{rates}\n\n{COSTS}",
        flow_table(results),
        gradient_table(results),
        pair_table(results),
        array_table(results),
        table(["Work", "Measured"], [line for line in others if line[1]]),
        *(f"FAILED: {failure}" for failure in dict.fromkeys(results.failures)),
    ]
    return "\n\n".join(filter(None, parts))

#!/usr/bin/env python3
"""bench.py BUILD [SECTION...]: measures speed and accuracy, and prints Markdown tables.

Contenders are interleaved in a random order and compared within each round, beside a control that
is the baseline again. ROUNDS in the environment sets the number of rounds.
"""
import collections, contextlib, functools, glob, json, os, random, re, select, shlex, shutil, signal, socket, statistics, subprocess, sys, tempfile, time

sys.dont_write_bytecode = True
from casebook import score as score_casebook

BUILD = os.path.abspath(sys.argv[1])
HERE = os.path.dirname(os.path.abspath(__file__))
SCRATCH = tempfile.mkdtemp(prefix="wallprof-bench-")
LOGS = f"{SCRATCH}/logs"
CLI, PROGRAMS = f"{BUILD}/wallprof", f"{BUILD}/bench"
WORKLOADS = {"sqlite": "sqlite3", "jq": "jq", "lua": "lua5.4", "python": "python3"}
# Nothing is ever tuned on these.
HELD_OUT = {"perl": "perl", "cmake": "cmake", "git": "git", "gm": "gm", "cached": "cached", "pipeline": "pipeline",
            "cmake on jemalloc": "cmake"}
CONTENDING = {"handoff": "handoff", "pipeline": "pipeline", "pipeline of 8": "pipeline"}
OWN_PROGRAMS = {"cached": ["cached"], "handoff": ["handoff"], "pipeline": ["pipeline", "2"], "pipeline of 8": ["pipeline", "8"]}
ALLOCATORS = {"glibc": "", "jemalloc": "libjemalloc.so.2", "mimalloc": "libmimalloc.so",
              "tcmalloc": "libtcmalloc_minimal.so.4"}
SECTIONS = {}
TURN = 0.01


def section(function):
    SECTIONS[function.__name__] = function


def rounds(default):
    return int(os.environ.get("ROUNDS", default))


def preload(*settings, behind=""):
    return ["env", f"LD_PRELOAD={BUILD}/libwallprof.so {behind}", f"WALLPROF_OUT={LOGS}/"] + [
        f"WALLPROF_{setting}" for setting in settings]


RUN = [CLI, "run", "-o", LOGS, "--"]
FORWARDER = ["env", f"LD_PRELOAD={PROGRAMS}/forwarder.so"]
COUNTER = ["env", f"LD_PRELOAD={PROGRAMS}/counter.so"]
OURS = {"native": ["env"], "control": ["env"], "only counting": COUNTER, "wallprof": preload(), "wallprof run": RUN}
JEMALLOC = {"jemalloc": ["env", "LD_PRELOAD=libjemalloc.so.2"],
            "jemalloc's profiler": ["env", "LD_PRELOAD=libjemalloc.so.2", "MALLOC_CONF=prof:true,prof_final:true"]}
MODES = {mode: preload(f"MODE={mode}") for mode in ("coarse", "noalloc", "full")}


def clear_logs():
    shutil.rmtree(LOGS, ignore_errors=True)
    os.makedirs(LOGS)


def run(command):
    """Returns the wall time and the standard output."""
    clear_logs()
    start = time.perf_counter()
    result = subprocess.run(command, cwd=LOGS, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{shlex.join(command)} failed:\n{result.stderr[-2000:]}")
    return time.perf_counter() - start, result.stdout


def take_turns(commands):
    """Returns each command's wall time. Only one runs at a time, for TURN seconds, so all meet the same noise."""
    clear_logs()
    times, running = dict.fromkeys(commands, 0), {}
    try:
        for name, command in commands.items():
            process = subprocess.Popen(["sh", "-c", 'kill -STOP $$; exec "$@"', "sh", *command], cwd=LOGS, process_group=0,
                                       stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            os.waitpid(process.pid, os.WUNTRACED)
            running[name] = process, os.pidfd_open(process.pid)
        while running:
            for name in random.sample(list(running), len(running)):
                process, exit_notice = running[name]
                start = time.perf_counter()
                os.killpg(process.pid, signal.SIGCONT)
                ended = select.select([exit_notice], [], [], TURN)[0]
                os.killpg(process.pid, signal.SIGSTOP)
                times[name] += time.perf_counter() - start
                if ended:
                    os.close(running.pop(name)[1])
                    if process.wait():
                        sys.exit(f"{shlex.join(commands[name])} failed")
    finally:
        for process, _ in running.values():
            os.killpg(process.pid, signal.SIGKILL)
    return times


def in_turns(commands, count):
    turns = [take_turns(commands) for _ in range(count)]
    return {name: [times[name] for times in turns] for name in commands}


def printed(command):
    return float(re.findall(r"^[\d.]+$", run(command)[1], re.M)[-1])


def workload(name, wrapper, scale=1):
    if name in OWN_PROGRAMS:
        program, *arguments = OWN_PROGRAMS[name]
        return [*wrapper, f"{PROGRAMS}/{program}", str(scale), *arguments]
    name, _, allocator = name.partition(" on ")
    words = [word.strip() for word in (on_allocator(wrapper, ALLOCATORS[allocator]) if allocator else wrapper)]
    return ["env", f"SCALE={scale}", "WRAP=" + " ".join(words), "sh", f"{HERE}/workloads/{name}.sh"]


def on_allocator(wrapper, library):
    if wrapper == RUN:
        return [*RUN[:-1], "--allocator", "jemalloc", "--"]
    if any(word.startswith("LD_PRELOAD=") for word in wrapper):
        return [f"{word.strip()}:{library}" if word.startswith("LD_PRELOAD=") else word for word in wrapper]
    return ["env", f"LD_PRELOAD={library}"]


@functools.cache
def scale_for(load, seconds):
    """The least scale at which the workload runs this long."""
    run(workload(load, []))
    scale = int(seconds / run(workload(load, []))[0]) + 1
    while seconds > 2 and (took := run(workload(load, [], scale))[0]) < seconds:
        scale = int(scale * seconds / took) + 1
    return scale


def summary():
    return json.loads(subprocess.check_output([CLI, "summary", "--format", "json", LOGS]))


def interleave(measure, contenders, count):
    results = {name: [] for name in contenders}
    for _ in range(count):
        for name in random.sample(list(contenders), len(contenders)):
            results[name].append(measure(contenders[name]))
    return results


def ratio(results, name, baseline="native"):
    return statistics.median(a / b for a, b in zip(results[name], results[baseline]))


def table(titles, rows):
    for row in [titles, ["---"] * len(titles), *rows]:
        print("| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row) + " |")
    print(flush=True)


def instructions(wrapper, program, repeats):
    """Per repeat, from the difference between a long run and a short one."""
    def count(n):
        command = [*wrapper, "valgrind", "--tool=callgrind", f"--callgrind-out-file={SCRATCH}/counts", *program(n)]
        run(command)
        return int(re.search(r"^summary: (\d+)", open(f"{SCRATCH}/counts").read(), re.M)[1])
    return (count(2 * repeats) - count(repeats)) / repeats


def loop_ratios(arguments, contenders, count):
    results = in_turns({name: [*wrapper, f"{PROGRAMS}/loop", *map(str, arguments)] for name, wrapper in contenders.items()}, count)
    return [1e9 * min(results["native"]) / arguments[0], *(ratio(results, name) for name in list(contenders)[1:])]


@section
def loop():
    table(["malloc + free, bytes", "native ns", *list(OURS)[1:]],
          [[size or "16 to 128", *loop_ratios([pairs, 0, size], OURS, rounds(5))]
           for size, pairs in ((0, 80000000), (4096, 20000000), (100000, 20000000))])


@section
def counts():
    pairs = lambda n: [f"{PROGRAMS}/loop", str(n)]
    native = instructions(["env"], pairs, 3000000)
    contenders = {"forwarder": FORWARDER, "only counting": COUNTER, "wallprof": preload(), "wallprof, no stacks": preload("STACKS=off")}
    table(["instructions added", "per call"],
          [[name, (instructions(wrapper, pairs, 3000000) - native) / 2] for name, wrapper in contenders.items()])
    hook = lambda kind: instructions(["env"], lambda n: [f"{PROGRAMS}/hooks", kind, str(n)], 200000)
    table(["idle hook", "instructions"], [[kind, hook(kind) - hook("empty")] for kind in ("count", "scope")])


@section
def hooks():
    program = lambda kind, repeats=4000000: [f"{PROGRAMS}/hooks", kind, str(repeats)]
    contenders = {"two clock reads": program("clocks"), "plain call": program("call")}
    contenders |= {kind: preload() + program(kind) for kind in ("scope", "leaf", "count")}
    contenders["wrapped call"] = preload("WRAP=callee") + program("call")
    contenders["uftrace, the same call"] = ["uftrace", "record", "--force", "-d", f"{LOGS}/uftrace", *program("call", 400000)]
    results = interleave(printed, contenders, rounds(9))
    table(["hook", "best ns", "over two clock reads"],
          [[name, min(results[name]), ratio(results, name, "two clock reads")] for name in contenders])


@section
def threads():
    contenders = {name: OURS[name] for name in ("native", "control", "wallprof")}
    table(["threads", "native ns", "control", "wallprof"],
          [[count, *loop_ratios([64000000, count], contenders, rounds(5))] for count in (1, 2, 8, 64)])


@section
def startup():
    contenders = {"native": ["env"], "control": ["env"], "wallprof": preload(), "no stacks": preload("STACKS=off")}
    results = interleave(lambda wrapper: run([*wrapper, "/bin/true"])[0], contenders, rounds(300))
    table(["start-up and exit", "ms added"], [[name, 1000 * statistics.median(
        a - b for a, b in zip(results[name], results["native"]))] for name in list(contenders)[1:]])


def slowdowns(contenders, count, loads=WORKLOADS, least_seconds=0):
    ratios = {name: [] for name in contenders if name not in ("native", "jemalloc")}
    for load in loads:
        scale = scale_for(load, least_seconds)
        results = in_turns({name: workload(load, wrapper, scale) for name, wrapper in contenders.items()}, count)
        for name in ratios:
            ratios[name].append(ratio(results, name, "jemalloc" if "jemalloc" in name else "native"))
    table(["slowdown", *loads, "geometric mean"],
          [[name, *(f"{value:.3f}" for value in [*row, statistics.geometric_mean(row)])] for name, row in ratios.items()])


@section
def workloads():
    slowdowns(OURS, rounds(5))


@section
def long():
    slowdowns(OURS | JEMALLOC, rounds(1), least_seconds=10)


@section
def held_out():
    # The counter forwards to glibc alone, and one of these runs on jemalloc.
    slowdowns({name: wrapper for name, wrapper in OURS.items() if wrapper != COUNTER}, rounds(3), HELD_OUT)


@section
def python():
    """PYTHON picks the interpreter, which needs NumPy. memray takes part if that interpreter has it."""
    interpreter = ["env", "OPENBLAS_NUM_THREADS=1", "PYTHONHASHSEED=0", os.environ.get("PYTHON", "/usr/bin/python3")]
    contenders = {name: OURS[name] + interpreter for name in ("native", "control", "wallprof", "wallprof run")}
    if not subprocess.run([*interpreter, "-c", "import memray"], capture_output=True).returncode:
        memray = [*interpreter, "-m", "memray", "run", "-q", "--aggregate"]
        contenders |= {"memray": [*memray, "-o", "large.bin"],
                       "memray, small objects too": [*memray, "-o", "all.bin", "--trace-python-allocators"]}
    rows = []
    for name in ("arrays", "objects"):
        job = [f"{HERE}/python_jobs.py", name]
        count = str(int(printed([*interpreter, *job, "10"])))
        results = in_turns({who: [*command, *job, "0", count] for who, command in contenders.items()}, rounds(1))
        rows.append([name, *(f"{ratio(results, who):.3f}" for who in list(contenders)[1:])])
    table(["slowdown", *list(contenders)[1:]], rows)


@section
def rivals():
    slowdowns({"native": ["env"], **MODES, "STACKS=all": preload("STACKS=all"), **JEMALLOC,
               "memusage": ["memusage"], "heaptrack": ["heaptrack"], "perf record -g": ["perf", "record", "-qg", "-o", "perf.data", "--"]},
              rounds(1))


def share_on_cpu():
    """The allocator's share of CPU time in per cent, and the ends of its interval."""
    profile = summary()
    asleep_ns = profile["headline"]["working_ns"] - profile["cpu_ns"]
    found = profile["allocator"]["time_ns"]
    return [100 * (found[end] - asleep_ns) / profile["cpu_ns"] for end in ("estimate", "low", "high")]


def against_perf(loads, seconds, count):
    """The truth is the mean of perf's runs of the program alone, which are interleaved with ours."""
    def measure(load, name):
        command = workload(load, OURS[name], scale_for(load, seconds))
        if name == "native":
            return float(run([f"{HERE}/perf-share", loads[load], *command])[1])
        run(command)
        return share_on_cpu()

    ours = ("wallprof", "wallprof run")
    rows, errors, widths, covered = [], *({name: [] for name in ours} for _ in range(3))
    for load in loads:
        results = interleave(functools.partial(measure, load), {name: name for name in ("native", *ours)}, count)
        truth = statistics.mean(results["native"])
        for name in ours:
            errors[name] += [abs(share - truth) for share, _, _ in results[name]]
            widths[name] += [(high - low) / 2 for _, low, high in results[name]]
            covered[name] += [low <= truth <= high for _, low, high in results[name]]
        rows.append([load, ", ".join(f"{share:.1f}" for share in results["native"]),
                     *(", ".join(f"{share:.1f}" for share, _, _ in results[name]) for name in ours)])
    for title, values in {"error, mean (worst)": errors, "half-width, mean (worst)": widths}.items():
        rows.append([title, "", *(f"{statistics.mean(values[name]):.1f} ({max(values[name]):.1f})" for name in ours)])
    rows.append(["intervals that hold perf's mean", "", *(f"{statistics.mean(covered[name]):.0%}" for name in ours)])
    table([f"share of CPU time in runs of {seconds} s, %", "perf", *ours], rows)


@section
def fitted_accuracy():
    against_perf(WORKLOADS, 5, rounds(2))


@section
def accuracy():
    against_perf(HELD_OUT, 5, rounds(3))


@section
def short_accuracy():
    against_perf(HELD_OUT, 0.8, rounds(5))


@section
def contention():
    against_perf(CONTENDING, 3, rounds(3))


@section
def linked():
    """One program on one jemalloc, which is linked in or preloaded."""
    scale = str(scale_for("cached", 3))
    inside, outside = [f"{PROGRAMS}/linked", scale], [f"{PROGRAMS}/cached", scale]

    def share(name):
        if name == "perf":
            return float(run(["env", "OWN_CODE=main", f"{HERE}/perf-share", "linked", *inside])[1])
        run([*RUN, *inside])
        return share_on_cpu()[0]

    shares = interleave(share, {name: name for name in ("perf", "wallprof run")}, rounds(3))
    table(["share of CPU time, %", "runs", "mean"],
          [[name, ", ".join(f"{one:.1f}" for one in found), statistics.mean(found)] for name, found in shares.items()])
    times = in_turns({"linked": inside, "control": inside, "routed": [*RUN, *inside],
                      "preloaded": [*JEMALLOC["jemalloc"], *outside], "profiled": [*on_allocator(RUN, ""), *outside]}, rounds(5))
    table(["slowdown", "control", "linked in", "preloaded"],
          [["wallprof run", ratio(times, "control", "linked"), ratio(times, "routed", "linked"), ratio(times, "profiled", "preloaded")]])


@section
def patterns():
    sizes = {"16 B": 16, "4 KiB": 4 << 10, "100 KiB": 100 << 10, "1 MiB": 1 << 20, "16 MiB": 16 << 20, "128 MiB": 128 << 20,
             "2 GiB": 2 << 30}

    def slowdown(pattern, size):
        command, repeats = lambda n: [f"{PROGRAMS}/patterns", pattern, str(size), str(n)], 1000
        while (took := run(command(repeats))[0]) < 0.05:
            repeats *= 4
        contenders = {name: [*OURS[name], *command(int(repeats * 0.4 / took))] for name in ("native", "wallprof")}
        return ratio(in_turns(contenders, rounds(3)), "wallprof")

    table(["slowdown", *sizes], [[pattern, *(slowdown(pattern, size) for size in sizes.values())]
                                 for pattern in ("churn", "append", "append in turns", "swing", "map")])


@section
def first_touch():
    def errors(scenario, behind):
        truth = json.loads(run([*preload(behind=behind), f"{BUILD}/programs/touches", scenario, "3"])[1])
        found = summary()["first_touch"]
        return truth["pages"] and [found[key]["estimate"] / truth[key] - 1 for key in ("pages", "time_ns")]

    def cell(scenario, behind):
        results = [errors(scenario, behind) for _ in range(rounds(3))]
        if not all(results):
            return "no faults"
        pages, times = zip(*results)
        return f"{statistics.median(pages):+.0%} / {statistics.median(times):+.0%}"

    table(["error of pages / time", *ALLOCATORS], [[scenario, *(cell(scenario, behind) for behind in ALLOCATORS.values())]
          for scenario in ("large", "medium", "never_freed", "sparse", "grown", "other_thread", "huge_pages")])
    slowdowns({"native": ["env"], "wallprof": preload(), "no stacks, first touch or heap": preload("STACKS=off")}, rounds(5))


def with_busy_cores(command):
    with contextlib.ExitStack() as neighbours:
        for _ in range(os.cpu_count()):
            neighbours.enter_context(started(["sh", "-c", "while :; do :; done"], settle=0))
        return printed(command)


def with_stops(command):
    clear_logs()
    process = subprocess.Popen(command, cwd=LOGS, process_group=0, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        for sent in (signal.SIGSTOP, signal.SIGCONT):
            time.sleep(random.uniform(0.01, 0.03))
            os.killpg(process.pid, sent)
    return float(process.stdout.read())


@section
def coverage():
    def cell(pattern, condition):
        # That allocator's own account takes a stop for a wait on its lock.
        if (pattern, condition) == ("contended", with_stops):
            return "no truth"
        covered, widths, biases, count = 0, [], [], rounds(100)
        for turn in range(count):
            truth = condition([*(RUN if turn % 2 else preload()), f"{PROGRAMS}/delays", pattern])
            found = summary()["allocator"]["time_ns"]
            covered += found["low"] <= truth <= found["high"]
            widths.append((found["high"] - found["low"]) / 2 / truth)
            biases.append(found["estimate"] / truth - 1)
        return f"{covered / count:.0%} (±{statistics.median(widths):.0%}, off by {statistics.median(biases):+.0%})"

    conditions = {"alone": printed, "with busy cores": with_busy_cores, "stopped now and then": with_stops}
    table(["covered", *conditions], [[pattern, *(cell(pattern, condition) for condition in conditions.values())]
                                     for pattern in ("constant", "heavy", "periodic", "stalls", "sleeps", "contended")])


def stack_key(functions, offset):
    """What both tools can tell of a stack: names, or else the place in a page."""
    def frame(function):
        address = re.search(r"0x([0-9a-f]+)$", function)
        return (int(address[1], 16) + offset) % 4096 if address else function.split(" (")[0]
    return tuple(frame(function) for function in functions if function and not function.startswith(("_start", "__libc_")))


def our_stacks():
    stacks = collections.defaultdict(list)
    for site in json.loads(subprocess.check_output([CLI, "sites", "--format", "json", LOGS])):
        stacks[stack_key([frame["function"] for frame in reversed(site["frames"])], 0)].append(site["allocations"])
    return {key: {end: sum(part[end] for part in parts) for end in ("estimate", "low", "high")} for key, parts in stacks.items()}


@section
def heap():
    rows = []
    for load in WORKLOADS:
        run(workload(load, ["heaptrack"]))
        text = subprocess.check_output(["heaptrack_print", "-F", f"{SCRATCH}/folded", *glob.glob(f"{LOGS}/heaptrack*")], text=True)
        number, unit = re.search(r"peak heap memory consumption: ([\d.]+)(\w)", text).groups()
        row, theirs = [load, f"{float(number) * 1000 ** 'BKMG'.index(unit) / 1e6:.2f}"], collections.Counter()
        for line in open(f"{SCRATCH}/folded"):
            stack, count = line.rsplit(" ", 1)
            theirs[stack_key(stack.split(";"), 1)] += int(count)
        for wrapper in (preload("STACKS=all"), preload()):
            run(workload(load, wrapper))
            ours = our_stacks()
            agreed = sum(key in ours and ours[key]["low"] <= count <= ours[key]["high"] for key, count in theirs.most_common(10))
            row += [f"{summary()['heap']['peak_bytes']['estimate'] / 1e6:.2f}",
                    "has Python frames" if load == "python" else agreed]
        rows.append([*row, os.path.getsize(glob.glob(f"{LOGS}/*.log")[0]) // 1000])
    table(["", "heaptrack's peak, MB", "STACKS=all", "its top ten stacks", "sampled", "its top ten stacks", "log, kB"], rows)


@section
def reading():
    run(workload("python", preload()))
    log, many = open(glob.glob(f"{LOGS}/*.log")[0]).read(), f"{SCRATCH}/many"
    os.mkdir(many)
    for pid in range(10000):
        with open(f"{many}/{pid}.log", "w") as file:
            file.write(re.sub(r"pid=\d+", f"pid={pid}", log, 1))
    awk = r"""cat %s/*.log | awk '/^wall\./ { for (i = 4; i <= NF; i++) if (split($i, pair, "=") == 2)
        sum[$1 $2 $3 pair[1]] += pair[2] } END { for (key in sum) print key, sum[key] }'""" % many
    results = interleave(lambda command: run(command)[0], {"wallprof summary": [CLI, "summary", many]}, rounds(3))
    results["awk"] = [run(["sh", "-c", awk])[0]]
    table([f"10,000 logs, {len(log) / 1e5:.2f} GB", "MB/s"], [[name, len(log) / 100 / min(times)] for name, times in results.items()])


SERVER = """
import ctypes, json, socketserver, sys
hooks = ctypes.CDLL(None)
class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        hooks.wallprof_spike_begin(b"request", ctypes.c_uint64(300))
        self.wfile.write(json.dumps([str(i) * 9 for i in range(int(self.rfile.readline()))]).encode())
        hooks.wallprof_spike_end()
socketserver.ThreadingUnixStreamServer(sys.argv[1], Handler).serve_forever()
"""


@section
def soak():
    """A server with a thread for each request, for ROUNDS minutes."""
    address, rows, requests = f"{SCRATCH}/socket", [], 0
    run(["true"])
    server = subprocess.Popen([*preload(), "PYTHONMALLOC=malloc", "/usr/bin/python3", "-c", SERVER, address])
    try:
        time.sleep(2)
        for minute in range(1, rounds(10) + 1):
            end = time.monotonic() + 60
            while time.monotonic() < end:
                with socket.socket(socket.AF_UNIX) as client:
                    client.connect(address)
                    client.sendall(b"%d\n" % random.randrange(2000))
                    client.makefile("rb").read()
                requests += 1
                time.sleep(0.005)
            resident = re.search(r"VmRSS:\s+(\d+)", open(f"/proc/{server.pid}/status").read())[1]
            rows.append([minute, requests, os.stat(glob.glob(f"{LOGS}/*.record")[0]).st_blocks // 2, resident])
    finally:
        server.kill()
        server.wait()
    table(["minute", "threads so far", "record, KiB", "process RSS, KiB"], rows)


@contextlib.contextmanager
def started(command, settle=0.5, **options):
    process = subprocess.Popen(command, cwd=SCRATCH, **{"stdout": subprocess.DEVNULL} | options)
    try:
        time.sleep(settle)
        yield process
        if process.poll() is not None:
            sys.exit(f"{shlex.join(command)} ended early")
    finally:
        process.terminate()
        process.wait()


REDIS = ["redis-server", "--port", "0", "--unixsocket", "redis.socket", "--save", ""]


def attach(process, *options):
    return [CLI, "attach", "-q", "-o", f"{SCRATCH}/windows", *options, str(process.pid)]


def redis_p99(requests=200000):
    lines = subprocess.check_output(["redis-benchmark", "-s", f"{SCRATCH}/redis.socket", "--csv", "-n", str(requests),
                                     "-r", "100000", "-d", "200", "-t", "set"], text=True).replace('"', "").split()
    return float(dict(zip(*(line.split(",") for line in lines)))["p99_latency_ms"])


def resident_kib(process):
    return int(re.search(r"VmRSS:\s+(\d+)", open(f"/proc/{process.pid}/status").read())[1])


@section
def latency():
    def p99(watcher):
        with started(watcher, settle=0.15):
            return redis_p99(30000)

    rows = []
    for name, wrapper in {"with the preload": preload(), "without it": ["env"]}.items():
        with started([*wrapper, *REDIS]) as server:
            redis_p99()
            nothing = ["sleep", "1000"]
            results = interleave(p99, {"native": nothing, "control": nothing, "attached": attach(server)}, rounds(80))
            rows.append([name, statistics.median(results["native"]), *(f"{ratio(results, key):.3f}" for key in ("control", "attached"))])
    table(["Redis's p99 latency", "ms", "control", "attached"], rows)


@section
def windows():
    def figures(logs):
        profile = json.loads(subprocess.check_output([CLI, "summary", "--format", "json", logs]))
        spread = lambda value, unit: " to ".join(f"{value[end] * unit:.3g}" for end in ("low", "high"))
        return [profile["allocator"]["allocations"], spread(profile["headline"]["share"], 100),
                spread(profile["first_touch"]["pages"], 1e-3), spread(profile["heap"]["peak_bytes"], 1e-6)]

    clear_logs()
    with started([*RUN[:2], "-q", *RUN[2:], *REDIS]):
        redis_p99(1000000)
    rows = [["wallprof run", *figures(LOGS)]]
    for name, wrapper in {"attach, with the preload": preload(), "attach, without it": ["env"]}.items():
        shutil.rmtree(f"{SCRATCH}/windows", ignore_errors=True)
        with started([*wrapper, *REDIS]) as server, started(attach(server)):
            redis_p99(1000000)
        rows.append([name, *figures(f"{SCRATCH}/windows")])
    table(["Redis, one load", "allocations", "headline, %", "first touch, thousand pages", "peak heap, MB"], rows)

    rows = []
    with started([*preload(), *REDIS]) as server:
        redis_p99(1000000)
        load = ["redis-benchmark", "-s", "redis.socket", "-l", "-q", "-r", "100000", "-d", "200", "-t", "set"]
        with started(load), started(attach(server, "--every", "0.05", "--keep", "10")) as watcher:
            for count in (250, 500, 750, 1000):
                time.sleep(250 * 0.05)
                rows.append([count, resident_kib(watcher), resident_kib(server), os.stat(glob.glob(f"{LOGS}/*.record")[0]).st_blocks // 2])
    table(["windows", "attach's RSS, KiB", "Redis's RSS, KiB", "record, KiB"], rows)


@section
def pause():
    def longest_pause(threads, behind, attaches):
        with started(["env", f"LD_PRELOAD={behind}", f"{PROGRAMS}/pauses", str(threads)], stdout=subprocess.PIPE) as host:
            ask = lambda: host.send_signal(signal.SIGUSR1) or float(host.stdout.readline())
            ask()
            run(attach(host, "--for", "0.1") if attaches else ["sleep", "0.2"])
            return ask()

    def cell(*arguments):
        pauses = [longest_pause(*arguments) for _ in range(rounds(20))]
        return f"{statistics.median(pauses):.1f} / {max(pauses):.1f}"

    table(["longest pause, ms (median / worst)", "control", "glibc", "jemalloc"],
          [[f"{threads} thread{'s' * (threads > 1)}", cell(threads, "", False), *(cell(threads, ALLOCATORS[name], True) for name in ("glibc", "jemalloc"))]
           for threads in (1, 8)])


@section
def casebook():
    score_casebook(BUILD, SCRATCH, table)


try:
    for chosen in sys.argv[2:] or SECTIONS:
        print(f"### {chosen}\n", flush=True)
        SECTIONS[chosen]()
finally:
    shutil.rmtree(SCRATCH)

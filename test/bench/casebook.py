#!/usr/bin/env python3
"""casebook.py BUILD: shows, without wallprof, that the fix of each problem in test/casebook works.

bench.py calls score(). CASES in the environment picks cases by names or patterns. test/casebook/README.md has the rules.
"""
import collections, fnmatch, json, os, pathlib, random, re, shlex, signal, subprocess, sys, tempfile

FOLDER = pathlib.Path(__file__).resolve().parent.parent / "casebook"
MEMORY_FIGURES = {"peak_rss": max, "final_rss": max, "total_pss": sum}
GRADES = ["right", "partly right", "silent", "wrong", "quiet", "false alarm"]
TIMEOUT = ["timeout", "60"]


class Case:
    def __init__(self, path):
        text = path.read_text()
        self.path, self.name = path, path.stem
        self.facts = dict(re.findall(r"^(?: \* )?([a-z]+): (.+)$", text, re.M))
        self.causes, self.remedies = (self.facts.get(key, "").split() for key in ("cause", "remedy"))
        self.lines = [number for number, line in enumerate(text.splitlines(), 1) if re.search(r"(/\*|#) culprit\b", line)]
        self.healthy = self.causes == ["none"]
        self.figure, _, self.factor = self.facts.get("improves", "").partition(" ")

    def can_run(self):
        switch = pathlib.Path("/sys/kernel/mm/transparent_hugepage/enabled")
        # Where huge pages are always on, the case's setting cannot turn them off.
        return self.facts.get("needs") != "huge-pages" or switch.exists() and "[madvise]" in switch.read_text()

    def command(self, build, fixed):
        if "command" in self.facts:
            return shlex.split(self.facts["command"])
        program = ["/usr/bin/python3", "-B", str(self.path)] if self.path.suffix == ".py" else [f"{build}/casebook/{self.name}"]
        return program + ["fixed"] * fixed

    def environment(self, fixed):
        words = self.facts.get("environment", "").split() + self.facts.get("setting", "").split() * fixed
        return {"PATH": os.environ["PATH"], "LC_ALL": "C", **dict(word.split("=", 1) for word in words)}

    def check_status(self, status, output):
        killed = (-signal.SIGKILL, 128 + signal.SIGKILL)
        if status not in (killed if self.facts.get("ends") == "SIGKILL" else (0,)):
            sys.exit(f"{self.name} ended with status {status}:\n{output[-2000:]}")

    def has_site(self, advice):
        site = advice.get("site") or {}
        return os.path.basename(site.get("file") or "") == self.path.name and site.get("line") in self.lines

    def is_right(self, advice):
        return (advice["cause"] in self.causes and (advice.get("remedy") or "none") in self.remedies
                and (not self.lines or self.has_site(advice)))

    def grade(self, advice):
        if self.healthy:
            return "false alarm" if advice else "quiet"
        if not advice:
            return "silent"
        if self.is_right(advice[0]):
            return "right"
        partly = advice[0]["cause"] in self.causes or self.has_site(advice[0]) or any(map(self.is_right, advice))
        return "partly right" if partly else "wrong"


def chosen_cases():
    patterns = os.environ.get("CASES", "").replace(",", " ").split() or ["*"]
    cases = [Case(path) for path in sorted(FOLDER.iterdir()) if path.suffix in (".c", ".cpp", ".py", ".txt")]
    cases = [case for case in cases if "batch" in case.facts]
    for pattern in patterns:
        if not fnmatch.filter([case.name for case in cases], pattern):
            sys.exit(f"No case is named {pattern}.")
    for case in cases:
        if any(fnmatch.fnmatch(case.name, pattern) for pattern in patterns):
            if case.can_run():
                yield case
            else:
                print(f"skipped: {case.name} needs {case.facts['needs']}", flush=True)


def measure(case, build, fixed):
    """Returns the case's figure, from a run without wallprof."""
    environment = case.environment(fixed)
    if case.figure != "cpu":
        environment["SKIP_WORK"] = "1"
    tally = ["env", f"LD_PRELOAD={build}/casebook/tally.so"] * (case.figure == "allocations")
    with subprocess.Popen([*TIMEOUT, *tally, *case.command(build, fixed)], env=environment, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    case.check_status(process.returncode, output)
    if case.figure == "faults":
        return usage.ru_minflt
    if case.figure == "cpu":
        return usage.ru_utime + usage.ru_stime
    return MEMORY_FIGURES.get(case.figure, sum)(map(int, re.findall(rf"^{case.figure} (\d+)$", output, re.M)))


def check_fix(case, build):
    before, after = measure(case, build, False), measure(case, build, True)
    works = before > 0 and before >= after * float(case.factor)
    print(f"{'ok' if works else 'FAILED'}: {case.name}: {case.figure} falls from {round(before, 2)} to {round(after, 2)}, "
          f"and must fall by a factor of {case.factor}", flush=True)
    return works


def write_words(path):
    choose = random.Random(1)
    syllables = "ka lo mi ren tu sha vor ne pli da".split()
    words = ["".join(choose.choices(syllables, k=3)) for _ in range(3000)]
    path.write_text("".join(f"{' '.join(choose.choices(words, k=5))} {choose.randrange(10**6)}\n" for _ in range(170000)))


def profile(case, build, fixed, scratch):
    with tempfile.TemporaryDirectory(dir=scratch) as logs, tempfile.TemporaryFile(dir=scratch) as output:
        result = subprocess.run([*TIMEOUT, f"{build}/wallprof", "run", "-o", logs, "--", *case.command(build, fixed)], cwd=scratch,
                                env=case.environment(fixed), stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE, text=True)
        case.check_status(result.returncode, result.stderr)
        return json.loads(subprocess.check_output([f"{build}/wallprof", "summary", "--format", "json", logs]))


def estimate(figures, *keys):
    for key in (*keys, "estimate"):
        figures = (figures or {}).get(key)
    return figures


def gains(case, build, summary, scratch):
    """Returns the key of the gain, its prediction or None, and what the fix really saves."""
    advice = next((advice for advice in summary["advice"] if advice["cause"] in case.causes), None)
    if case.figure in MEMORY_FIGURES:
        return "bytes", estimate(advice, "gain", "bytes"), measure(case, build, False) - measure(case, build, True)
    before, after = (sum(estimate(run, part, "time_ns") or 0 for part in ("headline", "mapped_touch"))
                     for run in (summary, profile(case, build, True, scratch)))
    return "time_ns", estimate(advice, "gain", "time_ns"), before - after


def describe(advice):
    site = advice.get("site") or {}
    place = f"{os.path.basename(site['file'])}:{site.get('line')}" if site.get("file") else site.get("function") or "no site"
    return f"{advice['cause']}, {place}, {advice.get('remedy') or 'no remedy'}"


def describe_miss(case, grade, advice):
    truth = "healthy" if case.healthy else (f"{' or '.join(case.causes)}, line {' or '.join(map(str, case.lines)) or 'none'}, "
                                            f"{' or '.join(case.remedies)}")
    return "\n".join([f"- {case.name} is {grade}. Truth: {truth}.", *(f"  - {describe(one)}: {one['text']}" for one in advice)])


def amount(key, value):
    return "none" if value is None else f"{value / 1e6:.0f} ms" if key == "time_ns" else f"{value / 2**20:.0f} MiB"


def score(build, scratch, table):
    write_words(pathlib.Path(scratch) / "words")
    rows, misses, totals = [], [], {batch: collections.Counter() for batch in ("first", "later")}
    for case in chosen_cases():
        summary = profile(case, build, False, scratch)
        advice, total = summary["advice"], totals[case.facts["batch"]]
        grade, gain_cells = case.grade(advice), [""] * 3
        total[grade] += 1
        if grade not in ("right", "quiet"):
            misses.append(describe_miss(case, grade, advice))
        if not case.healthy:
            key, predicted, real = gains(case, build, summary, scratch)
            close = predicted is not None and real / 2 <= predicted <= real * 2
            total[key] += 1
            total[key, "close"] += close
            gain_cells = [amount(key, predicted), amount(key, real), "yes" if close else "no"]
        if case.figure == "cpu":
            check_fix(case, build)
        rows.append([case.name, grade, describe(advice[0]) if advice else "", f"{summary['elapsed_ns'] / 1e9:.1f} s",
                     f"{estimate(summary, 'headline', 'share') or 0:.0%}", *gain_cells])
    print()
    table(["case", "grade", "first advice", "run", "headline", "predicted gain", "real gain", "within 2x"], rows)
    print(*misses, "", sep="\n")
    table(["batch (model-labelled)", *GRADES, "gain.time_ns within 2x", "gain.bytes within 2x"],
          [[batch, *(total[grade] for grade in GRADES), *(f"{total[key, 'close']} of {total[key]}" for key in ("time_ns", "bytes"))]
           for batch, total in totals.items()])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    results = [check_fix(case, os.path.abspath(sys.argv[1])) for case in chosen_cases() if not case.healthy and case.figure != "cpu"]
    sys.exit(not all(results))

wallprof(1)

# NAME

wallprof - what the allocator costs a program, where, and what to change

# SYNOPSIS

*wallprof* _COMMAND_ [_OPTION_...]

# DESCRIPTION

*wallprof* runs programs under *libwallprof.so*, and sums up the logs that the
library writes. *wallprof*(7) describes the library and its variables, and
*wallprof*(3) the hooks that name a program's stages.

A _LOG_ is a log, plain or gzipped; a record; a directory of those; or *-* for
standard input. Every command takes *--help*, and all but *recover* and
*allocators* take:

*--binaries* _DIR_
	Look for binaries and debug files below _DIR_ too, by build id. Repeatable.
	They are also looked for beside the logs, and on the servers in
	DEBUGINFOD_URLS if that is set.

# COMMANDS

## run [--] CMD...

Runs _CMD_ and all that it starts under the profiler and the observer, recovers
processes that were killed, and prints a verdict on standard error: what the
allocator cost, where, the likely cause and the next command. Streams, signals
and the exit status pass through.

*-o*, *--output* _DIR_
	Keep the logs in _DIR_. The default is WALLPROF_OUT if that is a
	directory, else a new temporary one. That is removed after 16 later runs or
	a week, and always kept for the week if a process crashed.

*--mode* _MODE_, *--wrap* _LIST_
	Set WALLPROF_MODE and WALLPROF_WRAP.

*--allocator* _NAME_|_PATH_
	Run on glibc, jemalloc, mimalloc, tcmalloc or a library.

*--entry* _LIST_
	Further entry points of an allocator that is linked into the program:
	names or globs, each with an optional =malloc, =calloc, =realloc,
	=memalign, =posix_memalign or =free. Each must begin with the arguments of
	that function, and take at most four integers or pointers.

*--no-routing*
	Leave the code of such an allocator as it is. Its calls are then not
	measured.

*-q*, *--quiet*
	Print no verdict.

## attach PID

Profiles a running process and its children for a window of time, writes a log
of that window alone, and prints the verdict on standard error. A process that
was started without the preload has the library loaded into it by *ptrace*(2),
on x86-64 with glibc.

*--for* _SECONDS_
	Stop after this long. The default is at SIGINT or SIGTERM.

*--every* _SECONDS_
	Write a log for each window of this length.

*--keep* _N_
	Remove all but the latest _N_ windows.

*-o*, *--output* _DIR_
	Keep the logs in _DIR_. The default is a new temporary directory, which is
	kept as that of *run* is, with the latest 1440 windows.

*-q*, *--quiet*
	Print no verdict.

## summary LOG...

Prints the cost of allocator calls and of first touch (page faults on first
using a block), the parts of RSS, advice, the stage tree, the top names, counters
and call sites, and warnings. In the text, "±" is a 95% interval, and the tree's
allocator, allocation and byte columns include each node's descendants.

*-f*, *--format* text|json|csv
	CSV has a row for each node.

*-s*, *--sort* time|self|allocator|calls|allocations|bytes|name|order
	The order of rows; *order* is that of first entry.

*--filter* _TEXT_
	Only names that hold _TEXT_ or match it as a glob.

*--by* all|process|thread
	A summary for each.

*-n*, *--top* _N_
	At most _N_ nodes; 0 for all.

## sites LOG...

Ranks call sites, looking through allocation wrappers.

*-s*, *--sort* time|calls|bytes|peak|at-exit|short-lived|first-touch|resident|growth|pinned
	What to rank by; the default is time and first touch together. *resident*
	is at the peak of RSS. *growth* is the steady rise in resident bytes over the
	second half of the run, or over windows. *pinned* is the free
	memory that a site's blocks keep from going back.

*--view* flat|top-down|bottom-up|nodes|sizes
	How to group the text.

*--stage* _NAME_, *--function* _TEXT_
	Only under that stage or scope; only stacks through that function.

*--wrappers*
	Do not look through wrappers.

*-f*, *--format* text|json, *-n*, *--top* _N_
	JSON lists whole stacks. In a tree, _N_ keeps branches above 1/_N_.

## spikes LOG...

Prints the kept runs of scopes that passed their limit, slowest first, and then
the slowest allocator calls with their time of day, thread and stack. Takes
*--format* text|json, *--filter* _TEXT_ and *--top* _N_.

## top PID|DIR

Shows running processes: stages, rates and the allocator's share.

*--once*
	Print one snapshot, with rates since the start.

*-i*, *--interval* _SECONDS_
	The time between refreshes.

## recover [DIR...]

Turns the records of dead processes into logs, and prints their paths. With no
_DIR_ it looks in the private temporary directory, and writes each log where
its process would have.

## merge LOG...

Sums logs into one.

*-o*, *--output* _FILE_
	Compressed if it ends in .gz.

*--symbolize*
	Add names, files and lines, so that the log needs no binaries.

## diff BASE NEW

Compares two logs or directories of runs. Takes *--format* text|json|markdown
and *--top* _N_.

*--fail-on* _WHAT_=_N_%[@_NODE_]
	Exit 1 if _WHAT_ rose by more than _N_ per cent. A size takes *KiB* or *MiB* in
	place of *%* too. Repeatable. _WHAT_ is:

	- *allocations*, *bytes*, *time*, *allocator-time*, *first-touch* or
	  *headline*, of a whole run or of _NODE_
	- *peak-rss* (of a run's largest process), *peak-heap*, *live-heap* (at the
	  end) or *page-faults*
	- *p99*, with the name of a stage or spike scope in place of _NODE_
	- a counter

	Times and *p99* need two runs on each side. Exit 2 if a gate cannot be
	judged: a run crashed or failed, a log is cut off, the work or the figure
	was not seen, one side mixes builds, or the node is gone.

## allocators [--] CMD...

Runs _CMD_ on each installed allocator, and says whether one would help. Each
run gets the same standard input, unless that is a terminal, and its output is
discarded. Takes *--format* text|json.

*--tune*
	Profile one run, and also try the allocator settings that it points to.
	Print the confirmed winner's gain, its price and the line to paste, or
	recommend nothing. A candidate that takes ten times as long is killed.

*--aim* time|memory
	What *--tune* lowers: wall time (default), or peak and final RSS.

*--allocator* _NAME_|_PATH_
	Try only this one. Repeatable.

*-n*, *--runs* _N_
	Runs of each, after one to warm up. With *--tune*, the most rounds of the
	search, and the number of fresh runs that confirm its winner.

## export LOG...

*-f*, *--format* chrome|pprof|folded|jsonl, *-o*, *--output* _FILE_
	The format, and where it goes.

*--value* time|allocator|allocations|bytes|first-touch|live|peak|growth|shrinkage
	What folded stacks hold, and what pprof shows first.

*--sites*
	Call stacks in place of the stage tree, for pprof and folded.

## report LOG...

Writes one HTML page that works offline, to *--output* _FILE_ or wallprof.html.

# EXIT STATUS

0 for success, 1 for a failed gate, 2 for bad usage or input or a gate that
cannot be judged. *run* ends as its command did, by the same status or signal.

# SEE ALSO

*wallprof*(3), *wallprof*(7)

wallprof(7)

# NAME

libwallprof.so - the preloaded half of wallprof

# SYNOPSIS

*LD_PRELOAD=libwallprof.so* _program_

*LD_PRELOAD="libwallprof.so libjemalloc.so.2"* _program_

# DESCRIPTION

The library counts every allocator call, times a sample of them, and writes a
log for each process when it exits. *wallprof*(1) reads the logs.

# ENVIRONMENT

Variables are read once, at the start. A bad value costs one line on standard
error, and the default is used.

*WALLPROF_MODE*
	*sampled* (default) times a sample of allocator calls and leaves.
	*full* times them all. *noalloc* times leaves but not the allocator.
	*coarse* ignores leaves too. *off* only forwards. In the first four,
	stages, scopes, counts and bytes are exact.

*WALLPROF_OUT*
	The log's path, with *%p* for the process id, *%e* the program and *%h*
	the host; or a directory, which exists or ends in /; or *stderr*. The
	default is wallprof.%e.%p.log. A name that is taken gets a number. A
	directory is taken literally, and is created; that of a path is not.
	If neither the log nor the record has a place, the log goes to standard
	error.

*WALLPROF_PERIOD*
	Mean calls for each timed sample. The default, *auto*, holds a time
	budget.

*WALLPROF_STACKS*
	*sampled* (default); *all*, which makes sites and the heap exact; or *off*,
	which also leaves first touch and the parts of RSS unmeasured.

*WALLPROF_EVENTS*
	A comma list of categories, or *all*, *none*, or *default*, which is all
	but cache-hit.

*WALLPROF_SPIKE_US*
	A spike limit for every stage, in microseconds.

*WALLPROF_VERBOSE*
	*stages* or *scopes* prints the time and RSS as each ends. *spikes*
	prints those as they happen. A comma list takes several. With this
	set, a stage takes a descriptor for a moment even in a program with
	threads.

*WALLPROF_TRACE*
	*1* keeps each thread's newest 16384 intervals and instants.

*WALLPROF_WRAP*
	A comma list of function names or globs to time as scopes, each with an
	optional *:stage*, *:leaf* or *:spike=10ms*.

# FILES

_wallprof.PID.N.record_
	A running process's tables: a sparse file, removed once the log is
	written. It lies in the first place that can take it: the directory that
	WALLPROF_OUT names, or wallprof-UID under $TMPDIR, /tmp or /dev/shm. If
	the log cannot be written the record stays, for *wallprof recover*.

# SEE ALSO

*wallprof*(1), *wallprof*(3)

# Logs that are small but imply much, and logs that are larger than memory.

KEYS='kind=scope calls=1 total_ns=1 exclusive_ns=1 inclusive_ns=1 allocations=1'
READERS='summary
summary --format json
summary --format csv
summary --by process
sites
sites --format json
diff odd
export --format pprof
export --format jsonl
export --format folded --sites
merge
report -o -
spikes'

# within KIB ARGUMENT...: the sanitizers cannot run under a limit. Quadratic work runs out of the CPU time.
within() (
	ulimit -v "$1"
	ulimit -t 10
	shift
	exec "$BUILD/wallprof" "$@"
)

# each_reader STATUS KIB: of the log in the file odd.
each_reader() {
	while read -r command; do
		exits "$1" within "$2" $command odd
		[ "$1" = 0 ] || same "$(cut -d : -f 1 err)" wallprof
	done <<-END
		$READERS
	END
}

# image KEYS: standard input as the rows of a log.
image() {
	echo "wall.process version=1 wall_ns=9 $*"
	cat
	echo 'wall.end complete=1 reason=exit'
}

repeated() { yes "$2" | head -n "$1" | tr -d '\n'; }
deep_rows() { seq -f "wall.profile stage=s%.0f bucket=a$(repeated 1020 /a) $KEYS" "$1"; }

test_headers_without_ends_take_linear_time() {
	for keys in 'pid=%.0f start_ns=1' 'pid=1 start_ns=%.0f'; do
		seq -f "wall.process version=1 wall_ns=1 $keys" 200000 >odd
		exits 0 within 1000000 merge odd
		same "$(grep -c '^wall.member ' out)" 200000
	done
	head -n 100000 odd >half
	exits 0 within 1000000 diff half "$ROOT/test/logs/version-1.log"
}

test_many_failed_runs_are_judged_in_linear_time() {
	for name in base new; do
		seq -f "wall.member pid=%.0f exe=$name wall_ns=1 status=1 complete=1 rss_bytes=9" 50000 |
			{ echo 'wall.merged version=1' && cat && echo wall.end; } >$name
	done
	exits 0 within 500000 diff --fail-on peak-rss=1% base new
}

test_deep_paths_are_read_where_the_log_spells_them_out() {
	seq 1023 | awk -v keys="$KEYS" '{ path = path "/a"; print "wall.profile stage=s", keys, "bucket=" substr(path, 2) }' |
		image pid=1 >odd
	deep_rows 2 | image pid=2 >>odd
	each_reader 0 500000
	exits 0 within 500000 summary --format csv odd
	same "$(wc -l <out)" $((2 + 1024 + 2 * 1022))
}

test_logs_that_imply_too_much_are_refused() {
	for keys in pid=1 'pid=1 snapshot=1' 'pid=1 image_start_ns=1'; do
		deep_rows 100 | image "$keys" >odd
		# A snapshot is only copied by merge.
		[ "$keys" = pid=1 ] && commands=$READERS || commands=$(echo "$READERS" | grep -v merge)
		(READERS=$commands && each_reader 2 200000)
		lacks err 'out of memory'
	done
	seq -f 'wall.sample stage=s bucket=allocation events=2 samples=1 corrected_ns=1 thread=0 weight=%.0f' 100000 | image pid=1 >odd
	each_reader 2 200000
	{
		echo 'wall.module module=1 path=/absent'
		seq -f 'wall.symbol module=1 offset=1 function=f parent=%.0f' 0 999
		seq -f "wall.site stage=s bucket=other allocations=1 bytes=1 frames=1+$(repeated 60 1,)%.0f" 1000
	} | image pid=1 >odd
	each_reader 2 200000
	lacks err 'out of memory'
}

test_many_parts_are_printed_one_at_a_time() {
	seq -f 'wall.process version=1 wall_ns=1 pid=%.0f' 15000 >odd
	exits 0 within 350000 summary --by process --format json odd
	holds out '[.parts[].processes[].pid] == [range(1; 15001)]'
}

test_many_functions_of_one_name_take_linear_time() {
	{
		echo 'wall.module module=1 path=/absent'
		seq 40000 | awk '{ print "wall.symbol module=1 function=f origin=src/d" $1 "/a.c offset=" $1
			printf "wall.site stage=s bucket=other allocations=1 bytes=%d frames=1+%x\n", $1, $1 }'
	} | image pid=1 >odd
	exits 0 within 500000 sites --sort bytes odd
	has out 'f \(d40000/a.c\)'
}

test_running_out_of_memory_is_a_refusal() {
	seq -f "wall.profile stage=s bucket=n%.0f $KEYS" 200000 | image pid=1 >odd
	for limit in 40000 55000 70000; do
		each_reader 2 $limit
	done
	# The profile fits, and its JSON does not.
	exits 2 within 400000 summary --format json odd
	same "$(wc -c <out)" 0
}

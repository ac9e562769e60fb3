# Logs as they arrive: wrapped, rotated, damaged, interleaved, and merged before they were final.

STORED=$ROOT/test/logs/version-1.log

json() { wallprof summary --format json "$@" 2>err; }

# reads_as LOG INPUT...: the inputs have the same summary as the log, warnings and all.
reads_as() {
	json "$1" >wanted.json
	shift
	json "$@" >got.json
	cmp wanted.json got.json || fail "$* reads differently: $(cat err)"
}

nuls() { head -c "$1" /dev/zero; }

# image N: the Nth image of the stored log.
image() { awk -v wanted="$1" '/^wall.process / { n++ } n == wanted' "$STORED"; }

as_snapshot() { sed "/^wall.process /s/\$/ snapshot=$1/; /^wall.end /s/complete=.*/complete=0 reason=snapshot/"; }

# in_pieces LOG...: the logs as they would share a pipe, taking turns of five lines.
in_pieces() {
	awk 'FNR == 1 { match($0, / start_ns=[0-9]+/); resume[++logs] = "wall.resume " $3 substr($0, RSTART, RLENGTH) }
		{ turn = int((FNR - 1) / 5); piece[turn, logs] = piece[turn, logs] $0 "\n"; if (turn > last) last = turn }
		END { for (turn = 0; turn <= last; turn++) for (i = 1; i <= logs; i++)
			if ((turn, i) in piece) printf "%s%s", turn ? resume[i] "\n" : "", piece[turn, i] }' "$@"
}

test_runs_of_nul_bytes_are_skipped() {
	for size in 1 131072 6000000; do
		{ nuls $size; image 1; echo restarted; nuls $size; sed '1,/^wall.end /d' "$STORED"; nuls $size; } >holes
		reads_as "$STORED" holes
		cat holes | reads_as "$STORED" -
	done
	{ head -c 3000 "$STORED"; nuls 200000; tail -c +3001 "$STORED"; } >within
	json within >within.json
	holds within.json 'node("build/parse").calls == 3 and (.warnings | length) == 1 and warns("NUL bytes")'
	{ image 1 | head -c 3000; nuls 4096; image 2; } >crashed
	json crashed >crashed.json
	holds crashed.json '[.processes[].complete] == [false, true]'
	nuls 300000 >zeros
	iconv -t utf-16 "$STORED" >wide
	for input in zeros wide /dev/zero "$LIBRARY"; do
		exits 2 wallprof summary "$input"
		has err 'NUL bytes'
	done
}

test_colours_are_stripped() {
	for change in 's/^/\x1b[36mweb-1  | \x1b[0m/' 's/.*/\x1b[1;31m&\x1b[0m\r/' 's/$/\x1b(B\x1b[m\x1b[K/'; do
		sed "$change" "$STORED" >coloured
		reads_as "$STORED" coloured
	done
}

test_container_logs_are_unwrapped() {
	# Each line is split, and a line of the other stream comes after each of its entries.
	entries='def entries(size): range(0; length; size) as $at | {text: .[$at:$at + size], last: ($at + size >= length)};'
	for size in 70 16384; do
		jq -Rc "$entries"'. + "\u001b[0m\n" | entries('$size') | {log: .text, stream: "stderr", time: "2026-01-01T00:00:00Z"},
			{log: "serving\n", stream: "stdout"}' "$STORED" >docker
		reads_as "$STORED" docker
		jq -Rr "$entries"'entries('$size') | "2026-01-01T00:00:00.1Z stderr \(if .last then "F" else "P" end) \(.text)",
			"2026-01-01T00:00:00.2Z stdout P ."' "$STORED" >cri
		reads_as "$STORED" cri
	done
	jq -Rc '{_PID: "7", MESSAGE: .}' "$STORED" >journal
	reads_as "$STORED" journal
	jq -Rc '{MESSAGE: ([255, 32] + explode)}' "$STORED" >bytes
	reads_as "$STORED" bytes
	sed '3a {"MESSAGE":null}' journal >abridged
	json abridged >abridged.json
	holds abridged.json 'warns("--all")'
	yes "2026-01-01T00:00:00Z stderr P $(printf %01000d 0)" | head -n 5000 >endless
	exits 2 wallprof summary endless
	has err '4 MiB'
}

test_rotated_logs_are_read_whole() {
	# The first cut is in a header, and the others are in rows.
	head -c 100 "$STORED" >first
	tail -c +101 "$STORED" >rest
	split -n 3 rest rest.
	for names in 'a.log.10.gz a.log.9 a.log.8 a.log.7' 'a.log.3.gz a.log.2.gz a.log.1 a.log' \
		'a.log-20251231.gz a.log-20260101 a.log-20260102 a.log' \
		'0.log.20260101-090000.gz 0.log.20260101-100000 0.log.20260102-080000 0.log'; do
		rm -rf logs
		mkdir logs
		set -- first rest.*
		for name in $names; do
			case $name in *.gz) gzip ;; *) cat ;; esac <"$1" >"logs/$name"
			shift
		done
		reads_as "$STORED" logs
		reads_as "$STORED" logs/*
	done
	cp "$STORED" b.log.1
	: >b.log
	reads_as "$STORED" b.log b.log.1
}

test_halves_with_a_rotation_missing_between_them_are_named() {
	mkdir logs
	image 1 | head -n 20 >logs/a.log.2
	image 1 | tail -n 20 >logs/a.log
	expect 'warns("a.log.2 is cut off") and warns("a.log has rows of a log whose start is missing")'
}

test_rows_without_their_header_are_skipped() {
	sed '1,/^wall.end /d' "$STORED" >others
	json others | jq 'del(.warnings)' >wanted
	for lost in 1 15; do
		sed "1,${lost}d" "$STORED" >late
		json late >late.json
		holds late.json '(.warnings | length) == 1 and warns("start is missing")'
		jq 'del(.warnings)' late.json | cmp - wanted
	done
	image 1 | sed 1d >rows
	json rows >rows.json
	holds rows.json '.wall_ns == 0 and (.nodes | length) == 1 and warns("start is missing")'
}

test_interleaved_logs_are_told_apart() {
	image 1 >a
	image 2 >b
	image 3 | as_snapshot 1 >c
	image 4 >d
	figures='[.wall_ns, .allocator.allocations, .allocator.time_ns.estimate, .warnings,
		([.processes[] | [.pid, .complete]], [.nodes[] | [.path, .calls, .bytes]], [.spikes[] | tojson] | sort)]'
	json d a b c d | jq "$figures" >wanted
	{ cat d; in_pieces a b c d; } >pipe
	json pipe | jq "$figures" | cmp - wanted
	sed '$d' a >unended
	in_pieces unended b >pipe
	json pipe >cut.json
	holds cut.json '[.processes[].complete] == [false, true] and warns("cut off") and node("build/parse").calls == 3'
	in_pieces a b | sed 1,5d >pipe
	json pipe >late.json
	holds late.json '(.processes | length) == 1 and node("build/parse") == null and warns("start is missing")'
	in_pieces a b | grep -v '^wall.resume ' >pipe
	json pipe >mingled.json
	holds mingled.json 'warns("interleaved")'
}

test_a_merged_snapshot_is_superseded() {
	image 1 >final
	as_snapshot 1 <final | sed 's/ calls=3 / calls=1 /' >early
	as_snapshot 2 <final | sed 's/ calls=3 / calls=2 /' >late
	wallprof merge -o merged early
	reads_as early merged
	reads_as late merged late
	reads_as final final merged
	wallprof export --format jsonl early >wanted
	wallprof export --format jsonl merged | cmp - wanted
}

test_a_merged_snapshot_needs_no_binaries() {
	cp "$PROGRAMS/scopes" host
	profile ./host tree
	cat logs/*.log | as_snapshot 1 >snapshot
	wallprof sites --format json snapshot >wanted
	has wanted 'scopes\.c'
	wallprof merge --symbolize -o once snapshot
	rm host
	wallprof merge --symbolize -o twice once
	wallprof sites --format json twice | cmp - wanted
	same "$(grep -c ^wall.symbol twice)" "$(grep -c ^wall.symbol once)"
}

test_a_merged_log_is_read_before_those_that_it_holds() {
	image 1 >one
	image 2 | wallprof merge -o two.gz one -
	wallprof merge -o all "$STORED"
	for inputs in 'one all' 'two.gz all' 'one -'; do
		json $inputs <all >once.json
		holds once.json 'node("build/parse").calls == 3 and (.processes | length) == 7'
	done
}

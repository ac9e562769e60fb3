# Real readers of what wallprof writes.

STORED=$ROOT/test/logs/version-1.log
summarize() { wallprof summary --format json "$@" >summary.json; }

test_pprof_reads_totals_that_match_the_summary() {
	summarize "$STORED"
	wallprof export --format pprof -o stages.pb.gz "$STORED"
	total() { HOME=$PWD go tool pprof -top -nodefraction=0 -sample_index="$2" -unit="$3" "$1" | sed -n 's/.*% of \([0-9]*\).* total/\1/p'; }
	holds summary.json ".allocator.allocations == $(total stages.pb.gz allocations count)" \
		".allocator.bytes == $(total stages.pb.gz bytes B)" \
		"$(total stages.pb.gz allocator ns) / .allocator.time_ns.estimate - 1 | fabs < 0.02" \
		"$(total stages.pb.gz time ns) / .thread_ns - 1 | fabs < 0.02"
	profile WALLPROF_STACKS=all "$PROGRAMS/heap" known
	wallprof export --format pprof --sites --value allocations -o sites.pb.gz logs
	HOME=$PWD go tool pprof -top -cum sites.pb.gz >out
	has out ' 200000 .* temporaries$'
}

# Both programs leak 64 MiB. The second also keeps a table of 96 MiB, and 64 of the 320 blocks of its cache.
test_pprof_reads_and_compares_heap_profiles() {
	for scenario in slow_leak growth; do
		profile WALLPROF_STACKS=all "$PROGRAMS/memory" $scenario
		wallprof export --format pprof --sites -o $scenario.pb.gz logs
	done
	# below FUNCTION OPTION...: pprof lists no function whose sum is 0.
	below() {
		name=$1
		shift
		HOME=$PWD go tool pprof -top -cum -nodefraction=0 "$@" growth.pb.gz >out
		awk -v name="$name" '$6 == name { sum = $4 + 0 } END { print sum + 0 }' out
	}
	same "$(below fill_cache -sample_index=alloc_objects)" 320
	same "$(below fill_cache -sample_index=inuse_objects)" 64
	same "$(below fill_cache -sample_index=alloc_space -unit=MB)" 80
	same "$(below fill_cache -sample_index=inuse_space -unit=MB)" 16
	same "$(below load_table -sample_index=inuse_space -unit=MB -diff_base slow_leak.pb.gz)" 96
	same "$(below leak -sample_index=inuse_space -unit=MB)" 64
	same "$(below leak -sample_index=inuse_space -unit=MB -diff_base slow_leak.pb.gz)" 0
}

test_miller_reads_json_lines_csv_and_folded_stacks() {
	profile "$PROGRAMS/scopes" names
	summarize "$STORED" logs
	sum() { mlr "$@" --ojsonl stats1 -a sum -f "$field" | jq '.[]'; }
	wallprof export --format jsonl "$STORED" logs >rows.jsonl
	wallprof summary --format csv "$STORED" logs >rows.csv
	wallprof export --format folded --value allocations "$STORED" logs >folded
	field=bytes
	holds summary.json ".allocator.bytes == $(sum --ijsonl <rows.jsonl)" ".allocator.bytes == $(sum --icsv <rows.csv)"
	field=2
	holds summary.json ".allocator.allocations == $(sed 's/ \([0-9]*\)$/\t\1/' folded | sum --inidx --ifs tab)"
}

test_clickhouse_agrees_with_the_summary() {
	# Debian 13 has no ClickHouse. Where the release has it, it was installed, and its absence is a failure.
	if ! command -v clickhouse-client >/dev/null && ! sh "$ROOT/tools/packaging/packages.sh" is_available clickhouse-server; then
		skip 'this release has no ClickHouse'
	fi
	port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
	cat >server.xml <<-END
		<yandex><listen_host>127.0.0.1</listen_host><tcp_port>$port</tcp_port><path>$PWD/data/</path>
		<mark_cache_size>5368709120</mark_cache_size><logger><console>1</console><level>warning</level></logger>
		<profiles><default/></profiles><quotas><default/></quotas>
		<users><default><password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota></default></users>
		</yandex>
	END
	PATH=$PATH:/usr/sbin clickhouse-server --config-file=server.xml >server.log 2>&1 &
	trap "kill $!; wait" EXIT
	client() { clickhouse-client --host 127.0.0.1 --port "$port" "$@"; }
	eventually client --query 'SELECT 1'
	client --multiquery <"$ROOT/tools/packaging/clickhouse.sql"

	for host in one two; do
		for copy in 1 2 3; do sed "s/ host=[^ ]*/ host=$host/; s/ pid=/ pid=$copy/; s/ build=[^ ]*/ build=b/" "$STORED"; done >$host.log
	done
	wallprof export --format jsonl one.log two.log "$STORED" >rows.jsonl
	client --input_format_skip_unknown_fields=1 --query 'INSERT INTO wallprof FORMAT JSONEachRow' <rows.jsonl
	for host in one two; do
		summarize $host.log
		row=$(client --query "SELECT * FROM wallprof_share WHERE host = '$host' FORMAT JSONEachRow")
		holds summary.json ".allocator.share as \$s | (.processes | length | tostring) as \$count | $row
			| .processes == \$count and (.share / \$s.estimate - 1 | fabs) < 0.1
			and .low <= \$s.estimate and \$s.estimate <= .high
			and ((.high - .low) / (\$s.high - \$s.low) | . > 0.4 and . < 2.5)"
	done
	summarize one.log two.log "$STORED"
	holds summary.json ".allocator.bytes == $(client --query 'SELECT sum(total_bytes) FROM wallprof_nodes')"
}

# SCREENSHOTS may name a directory to keep pictures of the page in.
test_the_report_works_in_chromium() {
	cp "$PROGRAMS/page" '<img src=exe>'
	WALLPROF_STACKS=all "$BUILD/wallprof" run -q -o logs -- sh -c '"$0" server; "$1" names; true' './<img src=exe>' "$PROGRAMS/scopes"
	wallprof summary --top 0 logs >summary.txt
	wallprof spikes logs >spikes.txt
	wallprof sites --top 0 --view top-down logs >top-down.txt
	wallprof report -o report.html logs
	mv logs report
	exits 137 profile WALLPROF_STACKS=all sh -c '"$0" top; "$1" leaks killed' "$PROGRAMS/memory" "$PROGRAMS/page"
	mv logs killed
	profile "$PROGRAMS/memory" pinned
	mv logs pinned
	for name in killed pinned; do wallprof report -o $name.html $name; done
	for name in report killed pinned; do
		wallprof sites --top 0 $name >$name-cost.txt
		for order in time calls bytes peak at-exit short-lived first-touch growth pinned resident; do
			"$BUILD/wallprof" sites --top 0 --sort $order $name >$name-$order.txt 2>err
		done
	done
	wallprof report -o stored.html "$STORED"
	wallprof report -o headerless.html "$ROOT/test/logs/headerless-sampled.log"
	echo 'wall.profile stage=long bucket=other total_ns=1110000000000 exclusive_ns=1110000000000 inclusive_ns=0 calls=0 mode=4' >long.log
	wallprof report -o long.html long.log
	node "$ROOT/test/interop/drive_report.js"
}

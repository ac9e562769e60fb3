# What a terminal, a shell and Pyroscope make of the output.

# Every text in the stored logs gets C0 bytes, DEL, C1 raw and as UTF-8, and a right-to-left override.
test_no_text_of_a_log_controls_the_terminal() {
	texts='exe|host|build|allocator|unwinder|reason|name|category|file|path|function|origin|label|text|op|class|stage'
	encoded='%1B]0;x%07%0D%08%7F%9B%C2%9B%E2%80%AE'
	raw='\x7f\x9b\xc2\x9b\xe2\x80\xae'
	{
		cat "$ROOT"/test/logs/version-1*.log
		echo 'wall.process version=1 pid=1 exe=a mode=a wall_ns=9 snapshot=1'
		echo 'wall.member pid=2 exe=b mode=b wall_ns=9 cpu_ns=999000000000'
		printf 'wall.warning text=a count=1\nwall.future \007\nwall.size \007\nwall.end reason=snapshot\n'
	} | LC_ALL=C sed -E "s/ ($texts)=/&$encoded$raw/g; /^wall.member/s/ mode=/&$encoded/" >plain
	log=$(printf 'a\033[2J\233\302\233')
	mv plain "$log"
	while read -r command; do
		wallprof $command "$log" >said 2>&1
		has said '[a-z]'
		iconv -f utf-8 -t utf-8 said >/dev/null
		same "$command $(LC_ALL=C grep -acP '[\x00-\x09\x0b-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80\xae' said)" "$command 0"
	done <<-END
		summary --top 0
		summary --by process
		summary --by thread --format csv
		summary --format json
		sites --top 0
		sites --format json
		spikes
		spikes --format json
		diff $ROOT/test/logs/version-1.log
		diff --format json $ROOT/test/logs/version-1.log
		diff --format markdown $ROOT/test/logs/version-1.log
		export --format chrome
		export --format folded --sites --value bytes
		export --format jsonl
		merge
	END
	wallprof report -o - "$log" >said 2>&1
	lacks said "$(printf '\033|\177|\302\233')"
	wallprof merge "$log" >merged
	for input in "$log" merged; do
		wallprof summary --format json "$input" | jq -c '[.names[].name] | sort' >>names
	done
	same "$(uniq names | wc -l)" 1
}

test_binary_output_is_kept_from_a_terminal() {
	for option in '' '-o -' '-o /dev/stdout'; do
		exits 2 script -qec "'$BUILD/wallprof' export -f pprof $option '$ROOT/test/logs/version-1.log'" /dev/null
	done
}

# In place of wallprof, the pasted command runs a script that lists its arguments.
test_a_printed_command_pastes_into_any_shell() {
	set -- "it's" '~' '!!' '$(touch x) `touch x` *' 'a=b' 'µ\' "$(printf 'a\tb%%s\\n\047"!')" "$(printf '\001\177\201\210\377\033')" 'two
lines' 'ends

'
	for log in "$@" -log; do cp "$ROOT/test/logs/version-1-memory.log" "./$log"; done
	printf '%s\0' "$@" ./-log >wanted
	mkdir a=b.d
	ln -s "$BUILD/wallprof" a=b.d/tool
	'a=b.d/tool' summary --format json -- "$@" -log >summary.json
	jq -r '.advice[] | select(.cause == "growth").try' summary.json >pasted
	lacks pasted '[[:cntrl:]]'
	rm a=b.d/tool
	printf '%s\n' '#!/bin/sh' 'shift 3; printf "%s\0" "$@"' >a=b.d/tool
	chmod +x a=b.d/tool
	for shell in dash bash 'bash --norc -i'; do
		HISTFILE= $shell <pasted >got 2>err
		cmp wanted got
	done
}

# decoded FILE: the pprof profile as JSON, with the names of its types and each sample's values.
decoded() {
	gzip -dc "$1" | protoc -I"$ROOT/tools/export" --decode=pprof.Profile pprof.proto | jq -Rs '
		def numbers(key): [scan(key + ": (-?[0-9]+)")[0] | tonumber];
		[scan("strings: \"(.*)\"")[0]] as $strings
		| {types: [scan("units {[^}]*}") | $strings[numbers("name")[0]]], at_ns: numbers("collected_ns")[0],
			samples: [scan("samples {[^}]*}") | numbers("values")]}' >decoded.json
}

# One site of the stored log has growth_bytes=-82328313.
test_pprof_follows_the_rules_of_pyroscope() {
	log=$ROOT/test/logs/version-1-memory.log
	net=$(sed -n 's/^wall.site .* growth_bytes=\([-0-9]*\) .*/\1/p' "$log" | jq -s add)
	for option in '' --sites; do
		wallprof export --format pprof $option -o profile "$log"
		decoded profile
		holds decoded.json 'every(.types[]; test("^[a-z_]+$")) and any(.types[]; . == "first_touch")' \
			'every(.samples[][]; . >= 0)' \
			'(.types | [index("growth"), index("shrinkage")]) as [$up, $down]
				| [.samples[] | .[$up] - .[$down]] | add == '"$net"
	done
	wallprof export --format folded --sites --value shrinkage "$log" >folded
	has folded ' 82328313$'

	now=$(date +%s)
	printf 'wall.process version=1 pid=1 start_ns=%s000000000 wall_ns=7200000000000\nwall.end\n' $((now - 7200)) >long
	wallprof export --format pprof -o profile long
	decoded profile
	holds decoded.json "(.at_ns / 1e9 | round) == $now"
}

test_the_recipe_for_pyroscope_sends_recent_windows() {
	mkdir windows bin
	for name in new old; do cp "$ROOT/test/logs/version-1-window.log" windows/a.window-$name.log; done
	touch -d '2 hours ago' windows/a.window-old.log
	printf '%s\n' '#!/bin/sh' 'cat "${3#@}" >>sent' >bin/curl
	chmod +x bin/curl
	sed -n '/^    for log in /,/^    done/p' "$ROOT/docs/attach.md" | sed 's|/var/log/wallprof|windows|' >recipe
	PATH=$PWD/bin:$BUILD:$PATH sh recipe
	same "$(ls windows)" a.window-old.log
	decoded sent
	holds decoded.json 'every(.types[]; test("^[a-z_]+$")) and every(.samples[][]; . >= 0)'
}

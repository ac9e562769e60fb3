# The command may run as root, and a host controls its record and every path under its own root.

test_another_users_record_does_not_name_its_log() {
	[ "$(id -u)" = 0 ] || skip 'cannot change user'
	mkdir logs
	exits 137 env LD_PRELOAD="$LIBRARY" WALLPROF_OUT="$PWD/chosen.conf" "$PROGRAMS/lives" killed
	mv tmp/wallprof-0/*.record logs/
	chown 65534 logs/*.record
	rm -f chosen.conf
	exits 0 wallprof recover logs
	same "$(find . -name 'chosen*')" ''
	expect '.processes | length == 1'
}

test_a_link_or_a_pipe_in_place_of_a_record_is_left_alone() {
	exits 137 profile "$PROGRAMS/lives" killed
	mv logs private
	mkdir logs
	ln -s "$PWD"/private/*.record logs/wallprof.1.0.record
	mkfifo logs/wallprof.2.0.record
	exits 2 wallprof recover logs
	same "$(ls logs | xargs)" 'wallprof.1.0.record wallprof.2.0.record'
}

test_a_truncated_record_kills_no_command() {
	serve env LD_PRELOAD="$LIBRARY" WALLPROF_OUT="$PWD/final/"
	attach --every 0.01 $SERVER
	eventually sh -c 'ls logs/*.log'
	truncate -s 0 final/*.record
	status=0
	wait $ATTACH || status=$?
	between 0 $status 2
	truncate -s 5000 final/*.record
	for command in "top --once $SERVER" 'top --once final' 'summary final' 'recover final' "attach --for 0.01 $SERVER"; do
		exits 2 wallprof $command
	done
	kill -KILL $SERVER

	serve "$BUILD/wallprof" run -q -o observed --
	eventually grep -l 'observed/.*record' $(pgrep -P $SERVER -x wallprof | sed 's|.*|/proc/&/maps|')
	observer=$(cut -d / -f 3 out)
	truncate -s 0 observed/*.record
	eventually sh -c "grep -q '^State:.Z' /proc/$observer/status || [ \$(grep -c observed/ /proc/$observer/maps) != 1 ] ||
		grep observed/ /proc/$observer/maps | grep -qv ' 00000000 '"
	lacks "/proc/$observer/status" '^State:.Z'
	pkill -KILL -P $SERVER -x server
	wait $SERVER || true
}

test_a_link_in_a_container_does_not_lead_out_of_it() {
	unshare -rm true 2>/dev/null || skip 'no namespaces'
	serve env LD_PRELOAD="$LIBRARY" WALLPROF_OUT="$PWD/private/"
	victim=$SERVER
	exec 5>&7
	# Inside, the path of the host's record is covered by a link to a place that only we can see.
	mkdir -p cover/final
	serve unshare -rm env LD_PRELOAD="$LIBRARY" WALLPROF_OUT="$PWD/cover/final/"
	name=$(ls cover/final)
	ln private/*.record "private/$name"
	nsenter -t $SERVER -U -m --preserve-credentials sh -c \
		"mount -t tmpfs none '$PWD/private' && mount -t tmpfs none '$PWD/cover' && ln -s '$PWD/private' '$PWD/cover/final'"
	exits 0 wallprof attach -q -o logs --for 0.01 $SERVER
	expect "[.processes[].pid] == [$SERVER]"
	exec 5>&-
	stop_server 2>err
	wait $victim
}

test_a_pipe_in_place_of_a_debug_file_blocks_nothing() {
	cp "$PROGRAMS/server" .
	objcopy --only-keep-debug server names
	objcopy --strip-debug --add-gnu-debuglink=names server
	rm names
	mkfifo names
	PROGRAMS=$PWD
	serve profile
	tell 'keep 8'
	stop_server
	timeout 60 "$BUILD/wallprof" sites --format json logs >sites.json
	holds sites.json 'any(.[].frames[]; .function == "keep_blocks")'
}

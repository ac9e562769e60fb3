# What wallprof keeps by itself in the user's private directory is bounded, and nothing else is touched.

HOME_OF_FOLDERS=$TMPDIR/wallprof-$(id -u)
folders() { ls -d "$HOME_OF_FOLDERS"/run-* | wc -l; }
newest_folder() { ls -dt "$HOME_OF_FOLDERS"/run-* | head -n 1; }
make_old() { find "$HOME_OF_FOLDERS" -exec touch -d '8 days ago' {} +; }
run_often() { for _ in $(seq "$1"); do "$BUILD/wallprof" run -q -- true; done; }

test_the_latest_runs_are_kept_and_a_crash_for_a_week() {
	exits 137 wallprof run -q -- "$PROGRAMS/lives" killed
	crash=$(newest_folder)
	run_often 20
	same "$(folders)" 18
	exits 0 wallprof summary "$crash"
	make_old
	wallprof run -q -- true
	same "$(folders)" 1
}

test_a_named_or_busy_folder_and_other_files_stay() {
	run_often 1
	adopted=$(newest_folder)
	wallprof run -q -o "$adopted" -- true
	wallprof run -q -o "$HOME_OF_FOLDERS/run-before" -- true
	run_often 1
	used=$(newest_folder)
	echo mine >"$used/notes.txt"
	serve "$BUILD/wallprof" run -q --
	# This server outlives its launcher.
	mkfifo input
	"$BUILD/wallprof" run -q -- sh -c '"$0" serve <input >started &' "$PROGRAMS/server"
	exec 6>input
	eventually test -s started
	before=$(find "$HOME_OF_FOLDERS" -name 'wallprof.*' ! -path "$used/*" | sort)
	make_old
	wallprof run -q -- true
	ls $before "$used/notes.txt" >out
	same "$(ls -A "$used")" notes.txt
	exec 6>&-
	stop_server
	eventually sh -c "! ls $HOME_OF_FOLDERS/*/*.record"
}

test_an_old_record_of_a_killed_process_becomes_a_log_before_it_goes() {
	serve env LD_PRELOAD="$LIBRARY"
	exits 137 env LD_PRELOAD="$LIBRARY" "$PROGRAMS/lives" killed
	wallprof run -q -o logs -- true
	same "$(ls "$HOME_OF_FOLDERS"/*.record | wc -l)" 2
	make_old
	wallprof run -q -o logs -- true
	same "$(ls "$HOME_OF_FOLDERS"/*.record)" "$HOME_OF_FOLDERS/wallprof.$SERVER.0.record"
	wallprof summary --format json "$(newest_folder)" >summary.json
	holds summary.json '[.processes[].complete] == [false]'
	make_old
	wallprof run -q -o logs -- true
	same "$(ls "$HOME_OF_FOLDERS")" "wallprof.$SERVER.0.record"
	stop_server
}

# The casebook's labels are true: each fix improves the figure that its case names. wallprof takes no part.

test_each_fix_in_the_casebook_works() {
	exits 0 env -u CASES python3 "$ROOT/test/bench/casebook.py" "$BUILD"
	has out '^ok: '
	if grep '^skipped: ' out >skipped; then skip_part "$(cat skipped)"; fi
}

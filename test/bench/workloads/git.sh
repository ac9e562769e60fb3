#!/bin/sh
# Held out: two threads that search for deltas between versions of files.
. "$(dirname "$0")/common"
if [ ! -d "$D/w.git" ]; then
	git init -q --bare -b main "$D/w.git"
	awk 'BEGIN { for (i = 0; i < 6000; i++) {
		printf "commit refs/heads/main\ncommitter a <a> %d +0000\ndata 0\nM 644 inline f%d\ndata <<E\n", i, i % 40
		for (line = 0; line < 60 + i % 90; line++) print line * line % (1000 + i % 40), line % 17 ? "same" : i
		print "E" } }' | git -C "$D/w.git" fast-import --quiet
fi
exec $WRAP git -C "$D/w.git" pack-objects -q --all --stdout --no-reuse-delta --threads=2 --window=$((30 * SCALE)) </dev/null >/dev/null

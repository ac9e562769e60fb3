#!/bin/sh
# layers.sh 'FOLDER...' OBJECT...: checks the objects of one binary, by their symbols. The folders are
# listed from the top down. No file may use a folder above its own, and no files may form a cycle.
set -eu
layers=$1
shift

# Prints "USER DEFINER SYMBOL" for each symbol that one object takes from another.
uses() {
	nm -A -P -g "$@" | awk '
		{ sub(/:$/, "", $1) }
		$3 == "U" { user[++count] = $1; symbol[count] = $2 }
		$3 != "U" && $3 != "w" { definer[$2] = $1 }
		END { for (i = 1; i <= count; i++) if (symbol[i] in definer) print user[i], definer[symbol[i]], symbol[i] }'
}

uses "$@" | awk -v layers="$layers" '
	function layer(path,    i) {
		for (i = 1; i <= count; i++) if (index(path, "/" folders[i] "/")) return i
		print path " is in no layer"
		wrong = 1
	}
	BEGIN { count = split(layers, folders) }
	layer($1) > layer($2) { print $1 " calls upward: " $3 " is in " $2; wrong = 1 }
	END { exit wrong || !NR }' >&2
uses "$@" | cut -d ' ' -f 1,2 | tsort >/dev/null

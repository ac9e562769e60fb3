#!/bin/sh
# Held out: an interpreter with pools of its own.
. "$(dirname "$0")/common"
exec $WRAP perl -e 'for (1 .. 3 * $ARGV[0]) {
	my %index;
	push @{ $index{ "w" . $_ * 7919 % 20011 } }, [ split /-/, "$_-a-bc" ] for 1 .. 150000;
	print length join(",", map { $_ . @{ $index{$_} } } sort keys %index), "\n";
}' "$SCALE"

#!/bin/sh
# Held out: C++, with many short strings and containers.
. "$(dirname "$0")/common"
[ -f "$D/w.cmake" ] || cat >"$D/w.cmake" <<'Q'
function(describe number)
  string(REGEX REPLACE "([0-9])" "<\\1>" marked "entry number ${number} of the list")
  string(REPLACE " " ";" words "${marked}")
  list(SORT words)
  list(JOIN words "+" joined)
  set(result "${joined}" PARENT_SCOPE)
endfunction()
foreach(number RANGE ${COUNT})
  describe(${number})
endforeach()
Q
exec $WRAP cmake -DCOUNT=$((50000 * SCALE)) -P "$D/w.cmake"

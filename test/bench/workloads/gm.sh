#!/bin/sh
# Held out: GraphicsMagick, whose every step makes a buffer of 50 MB.
. "$(dirname "$0")/common"
export OMP_NUM_THREADS=1
exec $WRAP gm convert -size 2500x2500 gradient:red-blue $(seq $((4 * SCALE)) | sed 's/.*/-flip -rotate 90/') null:

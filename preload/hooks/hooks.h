/* What the files of this folder share. Each serves one way for a host to open scopes: the public
 * header's table, -finstrument-functions, or a wrapped call. */
#pragma once

#include "scopes/public_types.h"
#include "scopes/scope.h"

/* This is hook_call_begin() for a thread that may be new, in a process that may be. */
bool hooks_begin(struct hook_call *call);

/* A frame this far below the stack pointer is on another stack, and was not left by longjmp. */
enum { SAME_STACK_BYTES = 8 << 20 };

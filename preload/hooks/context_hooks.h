/* The hooks that capture and enter contexts. wallprof(3) says what each does. */
#pragma once

#include "scopes/public_types.h"

wallprof_context hook_context_capture(void);
wallprof_context hook_context_switch(wallprof_context to);
void hook_context_begin(wallprof_context context);
void hook_context_append(wallprof_context context);
void hook_once_begin(const char *name);
void hook_context_end(void);
size_t hook_context_names(wallprof_context context, const char **names, size_t capacity);
void hook_context_watch(wallprof_watcher watcher, void *data);

wallprof(3)

# NAME

wallprof.h - name a program's stages, scopes and counters

# DESCRIPTION

The header is C99 and C++, needs no link flag, does nothing without the
preload, and compiles to nothing under *-DWALLPROF_DISABLE*. Macros take string
literals, and end with their block. Functions copy their strings, and
libwallprof.so exports them for other languages.

# SCOPES

```
WALLPROF_STAGE(name)        wallprof_stage_begin(name), wallprof_stage_end()
WALLPROF_SCOPE(name)        wallprof_scope_begin(name), wallprof_scope_end()
WALLPROF_LEAF(name)         wallprof_leaf_begin(name), wallprof_leaf_end()
WALLPROF_SPIKE(name, us)    wallprof_spike_begin(name, us), wallprof_spike_end()
WALLPROF_SCOPE_IN(category, name)
                            wallprof_scope_begin_in(category, name)
                            wallprof_label(text)
```

*WALLPROF_BLOCKED*(name), *WALLPROF_CACHE_LOAD*(name), *WALLPROF_IDLE*(),
*WALLPROF_GC*(), *WALLPROF_SYSTEM*() and *WALLPROF_IGNORE*() are scopes in the
categories blocked, cache-load, idle, gc, system and ignored.

# COUNTERS AND INSTANTS

Amounts are uint64_t and keys int64_t.

```
WALLPROF_COUNT(name, n)            wallprof_count(name, n)
WALLPROF_COUNT_KEY(name, key, n)   wallprof_count_key(name, key, n)
WALLPROF_VALUE(name, value)        wallprof_value(name, value)
WALLPROF_HIGH_WATER(name, value)   wallprof_high_water(name, value)
WALLPROF_CACHE_HIT(name)           wallprof_cache_hit(name)
WALLPROF_MARK(name)                wallprof_mark(name)
```

# CONTEXTS

A *wallprof_context* is a stack of open scopes as a value. It is never freed and
is valid on any thread. NULL is the empty stack.

```
wallprof_context wallprof_context_capture(void);
wallprof_context wallprof_context_switch(wallprof_context to);
size_t wallprof_context_names(wallprof_context, const char **names, size_t capacity);
void wallprof_context_watch(void (*watcher)(wallprof_context, void *), void *data);

WALLPROF_UNDER(context)     wallprof_context_begin(context)
WALLPROF_APPEND(context)    wallprof_context_append(context)
WALLPROF_ONCE(name)         wallprof_once_begin(name)
```

*wallprof_context_end*() ends each of the last three functions.

# THE WHOLE PROFILE

*wallprof_dump*() writes a snapshot, which the next one or the final log
replaces. *wallprof_reset*() drops what every thread has recorded.

# SEE ALSO

*wallprof*(1), *wallprof*(7), and hooks.md in the manual for examples.

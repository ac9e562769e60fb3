/* Under WALLPROF_WRAP, functions that are called through the dynamic linker become scopes. Each
 * import that matches a pattern is pointed at a thunk. */
#pragma once

/* Looks at the modules that were loaded since the last time. Run it aside, from a constructor. */
void wrap_new_modules(void);

/* Chooses the site in a stack that has Python frames: the innermost line of the user's own code. */
#pragma once

#include "sites/stacks.h"

bool is_python_frame(const struct named_frame *frame);
/* Tells, by its module's name, whether a native frame is the interpreter's own. */
bool is_interpreter_frame(const struct named_frame *frame);
/* Tells whether the site is an import, and the memory that of the modules that it loads. */
bool is_python_import(const struct stack *stack);
/* Moves the call site there. Returns false unless that is a Python frame, since native code may
 * still have wrappers of its own. */
bool find_python_site(struct stack *stack, bool (*is_wrapper)(const struct named_frame *));
/* Returns a new string that names what a Python site called, such as "numpy.ones", or null. */
char *site_went_through(const struct stack *stack);

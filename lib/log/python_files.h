/* Tells whose a file of a Python program is, by where it lies. The host uses this to keep the
 * user's line in a stack that is too deep, and the tool to choose the site. */
#pragma once

#include <stddef.h>

/* This is the path of the module that holds all Python frames. */
#define PYTHON_MODULE "(python)"

/* A later owner's line makes a better site. */
enum python_owner { PYTHON_GENERATED, PYTHON_STANDARD, PYTHON_INSTALLED, PYTHON_USER };

struct python_file {
	enum python_owner owner;
	const char *package; /* In a library's file, the name of its top package starts here. */
};

struct python_file python_file_of(const char *path, size_t length);

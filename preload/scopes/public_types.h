/* Includes the types of the public header, without the functions that it defines for users. */
#pragma once

#define WALLPROF_LIBRARY_
#ifndef WALLPROF_DEFINE_EXPORTS
#define WALLPROF_TYPES_ONLY_
#endif
#include "include/wallprof.h"

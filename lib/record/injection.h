/* What `wallprof attach` and the library agree on, for a host that was started without it. */
#pragma once

/* The path by which the library is opened has this before its last name. The loader keeps the path,
 * so the constructor can tell that it is to do nothing. */
#define INJECTED_MARK "/.//.//"
/* The name of such a host's record ends with this, and then RECORD_SUFFIX. */
#define INJECTED_SUFFIX ".injected"

/* A log and the command both say this, before the names of the modules. */
#define UNROUTED_TEXT "some allocator calls could not be routed, and are not seen: those of "

/* Routes the host's calls through wallprof, or back. Returns null, or the reason why it cannot. */
const char *wallprof_route_(int on);
#define ROUTE_SYMBOL "wallprof_route_"

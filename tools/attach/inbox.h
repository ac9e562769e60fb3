/* The directories in which a family's records appear.
 *
 * A process that ends while it or an ancestor is leased leaves its record there, so none is too
 * short-lived to be read. The inbox removes those of the records that were claimed. */
#pragma once

#include <stdbool.h>

struct inbox;
/* It gets each new record with a complete header, and the directory. Neither is its to close. */
typedef void (*record_handler)(int fd, int directory, void *context);

/* How sure inbox_collect() is to have handed over every record. */
enum collection {
	COLLECTED_ALL,
	COLLECTED_REST, /* Some had gone already, as those do that are not awaited. */
	COLLECTED_SOME, /* Some may never have been announced. */
};

struct inbox *inbox_new(record_handler handle, void *context);
/* Removes the claimed records whose processes have finished with them. */
void inbox_free(struct inbox *inbox);
/* Returns a descriptor that is readable when there is something to collect. */
int inbox_descriptor(const struct inbox *inbox);
enum collection inbox_collect(struct inbox *inbox);
/* Tells whether a process is still setting up its record. */
bool inbox_is_waiting(const struct inbox *inbox);
/* Watches the directory from now on. Returns false if the record was claimed before. */
bool inbox_claim(struct inbox *inbox, int fd, int directory);
/* Removes the claimed records that the last call already found ended. Until then a descendant can
 * find the lease on an earlier ancestor through them. */
void inbox_tidy(struct inbox *inbox);

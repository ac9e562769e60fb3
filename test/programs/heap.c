/* Call sites with known bytes. */
#include "scenario.h"

#include <alloca.h>
#include <pthread.h>
#include <sys/wait.h>

#define SITE __attribute__((noinline))
static void *volatile sink;

static inline __attribute__((always_inline)) void *inlined_helper(void)
{
	return malloc(1000); /* the line that the test looks for */
}

/* Nothing in its name says that it is a wrapper. */
SITE static void *obtain(size_t size)
{
	sink = malloc(size);
	return sink;
}

SITE static void temporaries(void)
{
	for (int i = 0; i < 200000; i++)
		free(obtain(100));
}

SITE static void buffers(void)
{
	for (int i = 0; i < 20000; i++)
		free(obtain(5000));
}

SITE static void keeper(void)
{
	for (int i = 0; i < 3000; i++)
		sink = inlined_helper();
}

static void *blocks[8];

SITE static void grower(void)
{
	for (int i = 0; i < 8; i++)
		blocks[i] = realloc(blocks[i], 1000000);
}

static void *release(void *unused)
{
	for (int i = 0; i < 8; i++)
		free(blocks[i]);
	return unused;
}

SCENARIO(known)
{
	pthread_t id;
	temporaries();
	buffers();
	WALLPROF_STAGE("hold");
	keeper();
	for (int i = 0; i < 8; i++)
		blocks[i] = obtain(10);
	grower();
	CHECK(pthread_create(&id, NULL, release, NULL) == 0 && pthread_join(id, NULL) == 0);
}

/* Stacks that look alike from the inside: the same innermost frames, at the same stack pointer. */
SITE static void shared_part(size_t room, size_t size)
{
	sink = alloca(room);
	free(obtain(size));
}

#define TWIN(name, size)                                                                           \
	SITE static void name(size_t room)                                                         \
	{                                                                                          \
		sink = alloca(room);                                                               \
		shared_part(1024 - room, size);                                                    \
	}
TWIN(castor, 10)
TWIN(pollux, 1)

static void *alternate(void *unused)
{
	for (size_t i = 0; i < 6000; i++)
		(i % 3 ? castor : pollux)(16 + i % 5 * 128);
	return unused;
}

SCENARIO(twins)
{
	pthread_t id;
	int status;
	alternate(NULL);
	for (int i = 0; i < 2; i++)
		CHECK(pthread_create(&id, NULL, alternate, NULL) == 0 &&
		      pthread_join(id, NULL) == 0);
	const pid_t child = fork();
	WALLPROF_STAGE("again");
	alternate(NULL);
	CHECK(child == 0 || (wait(&status) == child && status == 0));
}

/* gcc realigns this frame, so one frame pointer can stand for several callers' stack pointers. */
SITE static void realigned(size_t room, size_t size)
{
	_Alignas(64) char line[64];
	sink = line;
	sink = alloca(room);
	free(obtain(size));
	sink = NULL;
}

SITE static void deeper(void)
{
	char room[24];
	sink = room;
	realigned(8, 10);
	sink = NULL;
}

SITE static void shallower(void)
{
	realigned(8, 1);
	sink = NULL;
}

SCENARIO(realigned)
{
	static void (*volatile const callers[])(void) = {deeper, shallower};
	for (int shift = 0; shift < 4; shift++) {
		sink = alloca(1);
		for (int i = 0; i < 2000; i++)
			callers[i / 1000]();
	}
	sink = NULL;
}

/* Each plugin takes the place of the one before. */
SCENARIO(plugins)
{
	const char *const names[] = {"first", "second"};
	for (int i = 0; i < 6; i++) {
		char path[4096];
		snprintf(path, sizeof path, "%s/%s.so", argument, names[i % 2]);
		void *plugin = dlopen(path, RTLD_NOW);
		CHECK(plugin);
		((void (*)(void))dlsym(plugin, names[i % 2]))();
		dlclose(plugin);
	}
}

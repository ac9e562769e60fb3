/* For libFuzzer: the input is a log or, with -DFUZZ_RECORD, a record. What is read is written
 * again. */
#include "profile/write.h"
#include "reader/reader.h"
#include "reader/record_file.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void read_log(const char *text, size_t size)
{
	struct reader *reader =
	        reader_new(&(struct read_options){.split = (enum split)(size % 3), .events = true});
	reader_text(reader, "input", text, size, NULL);
	g_autoptr(Profile) profile = reader_finish(reader);
	char buffer[4096];
	g_autoptr(GString) log = g_string_new(NULL);
	struct line_writer out = string_writer(log, buffer, sizeof buffer);
	profile_write(profile, &out);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
#ifdef FUZZ_RECORD
	void *copy = NULL;
	if (size < sizeof(struct record) || posix_memalign(&copy, _Alignof(struct record), size))
		return 0;
	/* Sealed anew, so that the checksum does not hide the rest. */
	record_seal(memcpy(copy, bytes, size));
	g_auto(Leftover) leftover = {0};
	if (leftover_render(copy, size, &leftover, NULL) && leftover.log)
		read_log(leftover.log->str, leftover.log->len);
	free(copy);
#else
	read_log((const char *)bytes, size);
#endif
	return 0;
}

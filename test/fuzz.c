/* For libFuzzer: the input is a log or, with -DFUZZ_RECORD, a record. What is read is written
 * again. */
#include "profile/write.h"
#include "reader/reader.h"
#include "reader/record_file.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void read_log(const GString *log)
{
	struct reader *reader = reader_new(
	        (struct read_options){.split = (enum split)(log->len % 3), .events = true});
	reader_text(reader, "input", log, NULL);
	g_autoptr(Profile) profile = reader_finish(reader);
	g_string_free(profile_write(profile), true);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
#ifdef FUZZ_RECORD
	void *copy = NULL;
	if (size < sizeof(struct record) || posix_memalign(&copy, _Alignof(struct record), size))
		return 0;
	/* Sealed anew, so that the checksum does not hide the rest. */
	record_seal(memcpy(copy, bytes, size));
	g_auto(RecordFile) file = {0};
	if (record_file_render(copy, size, &file, NULL) && file.log)
		read_log(file.log);
	free(copy);
#else
	g_autoptr(GString) log = g_string_new_len((const char *)bytes, (gssize)size);
	read_log(log);
#endif
	return 0;
}

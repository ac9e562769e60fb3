/* All that the report page shows, as JSON. Every figure is text, made by the code that makes it for
 * the terminal. The numbers beside the texts are only for order, widths and heights. */
#pragma once

#include "formats/json.h"

/* `logs` are what the commands in advice read. */
json_t *report_data(struct profile *profile, char **logs);

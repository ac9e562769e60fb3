/* The top of the report page: its title, the verdict, the headline figures and the warnings. */
#pragma once

#include "formats/json.h"

json_t *report_overview(const struct profile *profile, const GArray *findings, char **logs);

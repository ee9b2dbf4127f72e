/* One shared copy of each string, as a GRefString, for any thread. */
#pragma once

#include "attune/base/json.h"

/* All accept NULL. Each string from the first two goes back through the third. */
const char *intern(const char *text);
const char *intern_at(const json_t *root, const char *path);
void intern_release(const char *text);

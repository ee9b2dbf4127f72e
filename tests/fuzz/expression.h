#pragma once

#include <stddef.h>
#include <stdint.h>

/* Aborts unless the bytes, as an expression, give either a usable figure or an error that names a place. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* The functions that an expression can call. `x.f(y)` and `f(x, y)` are the same call. */
#pragma once

#include "sim/expr/expr.h"
#include "sim/expr/value.h"

#define FUNCTION_MAX_ARGUMENTS 2

typedef struct {
    const char *name;
    bool (*call)(const Value *arguments, ExprScope *scope, Value *ret, GError **error);
    Kind result;
    size_t arity;
    unsigned accepts; /* a bit for each Kind that its arguments may have */
} Function;

/* NULL with an error that tells a name we refuse from one we do not know. */
const Function *function_find(const char *name, GError **error);

bool function_accepts(const Function *function, Kind kind, GError **error);

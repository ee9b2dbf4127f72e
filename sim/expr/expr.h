/* Usage expressions: a subset of CEL with Kubernetes quantities; see docs/usage-expressions.md. An expression
 * is compiled once and never changes. It has no loops, so its length bounds the cost of evaluating it. */
#pragma once

#include "attune/base/json.h"

#define EXPR_MAX_BYTES 4096
#define EXPR_MAX_DEPTH 64

typedef struct Expr Expr;

typedef enum {
    EXPR_POD,
    EXPR_NODE,
    EXPR_CONTAINER,
    EXPR_VARIABLE_COUNT,
} ExprVariable;

/* The world that an expression sees. */
typedef struct {
    /* Called each time a variable is reached. Lends its tree for the evaluation, or gives NULL. */
    const json_t *(*fetch)(ExprVariable variable, void *data);
    void *data;
    WallTime now;
    GRand *random;
    bool read_clock, read_random; /* set by an evaluation that does so, and never cleared */
} ExprScope;

/* Checks syntax, names and types. Errors begin "column 7: ", or "line 2, column 7: " after the first line. */
Expr *expr_compile(const char *text, GError **error);
void expr_free(Expr *expr);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Expr, expr_free)

/* The result is finite and not negative. Errors begin as those of expr_compile() do. */
bool expr_evaluate(const Expr *expr, ExprScope *scope, double *ret, GError **error);

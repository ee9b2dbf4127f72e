/* The values of the language, and the operators on them. A value owns nothing: it points into the expression,
 * a fetched tree or the evaluation's Scratch.
 *
 * Error codes carry meaning here: ERROR_NOT_FOUND is "missing", which `||` recovers from, and
 * ERROR_UNSUPPORTED is "not for these kinds, whatever their values". */
#pragma once

#include "attune/base/json.h"
#include "attune/base/quantity.h"

typedef enum {
    KIND_ANY, /* of a shape only: not known before evaluation */
    KIND_NULL,
    KIND_BOOL,
    KIND_INT,
    KIND_UINT,
    KIND_DOUBLE,
    KIND_QUANTITY,
    KIND_DURATION,
    KIND_TIME,
    KIND_STRING,
    KIND_LIST,
    KIND_MAP,
    KIND_OBJECT,
    KIND_COUNT,
} Kind;

typedef struct Shape Shape;
typedef struct Value Value;

struct Value {
    Kind kind;
    union {
        __int128 whole; /* bool, int, uint; nanos of a quantity; microseconds of a duration or time */
        double real;
        const char *string;
        struct {
            const Shape *shape;
            const json_t *json; /* NULL if unset, which reads as empty */
            const Value *items; /* of a list written in the expression, in place of `json` */
            size_t count;
        };
    };
};

typedef enum {
    OP_EQUAL,
    OP_UNEQUAL,
    OP_AT_MOST,
    OP_AT_LEAST,
    OP_LESS,
    OP_GREATER,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
} Operator;

/* Memory that lasts for one evaluation. Most need none, and then it costs nothing. */
typedef struct {
    GPtrArray *blocks;
} Scratch;

void *scratch_keep(Scratch *scratch, void *block);
void scratch_clear(Scratch *scratch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scratch, scratch_clear)

/* With its article: "an int". */
const char *kind_name(Kind kind);
/* Whether it can be an expression's result. */
bool kind_is_figure(Kind kind);

static inline Value value_bool(bool truth) {
    return (Value){ KIND_BOOL, .whole = truth };
}
static inline Value value_double(double real) {
    return (Value){ KIND_DOUBLE, .real = real };
}

/* Both refuse what is out of the kind's range. The second drops any fraction. */
bool value_from_whole(Kind kind, __int128 whole, Value *ret, GError **error);
bool value_from_real(Kind kind, long double real, Value *ret, GError **error);

/* Of a figure. A duration gives nanoseconds. */
double value_to_double(const Value *value);
/* Characters, items or keys. */
size_t value_size(const Value *value);
/* Null, false, zero or empty. */
bool value_is_blank(const Value *value);

bool value_negate(const Value *value, Value *ret, GError **error);
bool value_operate(Operator op, const Value *a, const Value *b, Scratch *scratch, Value *ret, GError **error);

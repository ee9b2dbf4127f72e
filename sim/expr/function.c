#include "sim/expr/function.h"

#include "sim/expr/shape.h"

#include <math.h>

#define A(kind) (1U << KIND_##kind)
#define NUMBER (A(INT) | A(UINT) | A(DOUBLE))
#define CONVERTIBLE (NUMBER | A(STRING) | A(QUANTITY))
#define SIZED (A(STRING) | A(LIST) | A(MAP))

#define FUNCTION(name)                                                                                       \
    static bool name(G_GNUC_UNUSED const Value *arguments, G_GNUC_UNUSED ExprScope *scope, Value *ret,       \
                     G_GNUC_UNUSED GError **error)

static bool give(Value *ret, Value value) {
    *ret = value;
    return true;
}

FUNCTION(call_quantity) {
    Quantity quantity = { 0 };

    switch (arguments->kind) {
    case KIND_QUANTITY:
        return give(ret, *arguments);
    case KIND_STRING:
        return quantity_parse(arguments->string, &quantity, error) &&
               value_from_whole(KIND_QUANTITY, quantity.nanos, ret, error);
    case KIND_DOUBLE:
        return value_from_real(KIND_QUANTITY, roundl((long double)arguments->real * NANOS_PER_UNIT), ret,
                               error);
    default:
        return value_from_whole(KIND_QUANTITY, arguments->whole * NANOS_PER_UNIT, ret, error);
    }
}

FUNCTION(call_now) {
    scope->read_clock = true;
    return value_from_whole(KIND_TIME, scope->now.usec, ret, error);
}

FUNCTION(call_unix_second) {
    return give(ret, value_double((double)arguments->whole / USEC_PER_SEC));
}

FUNCTION(call_since_second) {
    const json_t *text = json_at(arguments->json, "metadata.creationTimestamp");
    Value created = { 0 };

    if (arguments->shape != shape_of_variable(EXPR_POD) && arguments->shape != shape_of_variable(EXPR_NODE))
        return error_set(error, ERROR_UNSUPPORTED, "SinceSecond() takes pod or node");
    if (!value_from_json(shape_of_kind(KIND_TIME), text, &created, error)) {
        g_prefix_error(error, "metadata.creationTimestamp: ");
        return false;
    }
    scope->read_clock = true;
    return give(ret, value_double((double)(scope->now.usec - created.whole) / USEC_PER_SEC));
}

FUNCTION(call_rand) {
    scope->read_random = true;
    return give(ret, value_double(g_rand_double(scope->random)));
}

FUNCTION(call_size) {
    return value_from_whole(KIND_INT, value_size(arguments), ret, error);
}

static bool to_integer(Kind kind, const Value *value, Value *ret, GError **error) {
    gint64 number = 0;
    guint64 large = 0;

    switch (value->kind) {
    case KIND_DOUBLE:
        return value_from_real(kind, value->real, ret, error);
    case KIND_QUANTITY:
        return value_from_whole(kind, value->whole / NANOS_PER_UNIT, ret, error);
    case KIND_TIME:
        return value_from_whole(kind, value->whole / USEC_PER_SEC, ret, error);
    case KIND_STRING:
        if (!g_ascii_string_to_signed(value->string, 10, INT64_MIN, INT64_MAX, &number, NULL) &&
            !g_ascii_string_to_unsigned(value->string, 10, 0, UINT64_MAX, &large, NULL))
            return error_set(error, ERROR_INVALID, "\"%s\" is not %s", value->string, kind_name(kind));
        return value_from_whole(kind, (__int128)number + large, ret, error);
    default:
        return value_from_whole(kind, value->whole, ret, error);
    }
}

FUNCTION(call_int) {
    return to_integer(KIND_INT, arguments, ret, error);
}

FUNCTION(call_uint) {
    return to_integer(KIND_UINT, arguments, ret, error);
}

FUNCTION(call_double) {
    char *end = NULL;

    if (arguments->kind != KIND_STRING)
        return give(ret, value_double(value_to_double(arguments)));
    *ret = value_double(g_ascii_strtod(arguments->string, &end));
    return (end != arguments->string && !*end) ||
           error_set(error, ERROR_INVALID, "\"%s\" is not a double", arguments->string);
}

FUNCTION(call_duration) {
    Duration duration = { 0 };

    return duration_parse(arguments->string, &duration, error) &&
           value_from_whole(KIND_DURATION, duration.usec, ret, error);
}

FUNCTION(call_timestamp) {
    WallTime time = { 0 };

    return wall_time_parse(arguments->string, &time, error) &&
           value_from_whole(KIND_TIME, time.usec, ret, error);
}

FUNCTION(call_starts_with) {
    return give(ret, value_bool(g_str_has_prefix(arguments[0].string, arguments[1].string)));
}

FUNCTION(call_ends_with) {
    return give(ret, value_bool(g_str_has_suffix(arguments[0].string, arguments[1].string)));
}

FUNCTION(call_contains) {
    return give(ret, value_bool(strstr(arguments[0].string, arguments[1].string) != NULL));
}

static const Function functions[] = {
    { "Quantity", call_quantity, KIND_QUANTITY, 1, CONVERTIBLE },
    { "Now", call_now, KIND_TIME },
    { "UnixSecond", call_unix_second, KIND_DOUBLE, 1, A(TIME) },
    { "SinceSecond", call_since_second, KIND_DOUBLE, 1, A(OBJECT) },
    { "Rand", call_rand, KIND_DOUBLE },
    { "size", call_size, KIND_INT, 1, SIZED },
    { "len", call_size, KIND_INT, 1, SIZED },
    { "int", call_int, KIND_INT, 1, CONVERTIBLE | A(TIME) },
    { "uint", call_uint, KIND_UINT, 1, CONVERTIBLE },
    { "double", call_double, KIND_DOUBLE, 1, CONVERTIBLE },
    { "duration", call_duration, KIND_DURATION, 1, A(STRING) },
    { "timestamp", call_timestamp, KIND_TIME, 1, A(STRING) },
    { "startsWith", call_starts_with, KIND_BOOL, 2, A(STRING) },
    { "endsWith", call_ends_with, KIND_BOOL, 2, A(STRING) },
    { "contains", call_contains, KIND_BOOL, 2, A(STRING) },
};

static const struct {
    const char *names[6], *why;
} refused[] = {
    { { "Usage", "CumulativeUsage", "StartedContainersTotal" }, "usage cannot be defined from measurements" },
    { { "all", "exists", "exists_one", "filter", "map" }, "there are no comprehensions" },
    { { "matches" }, "there are no regular expressions" },
};

const Function *function_find(const char *name, GError **error) {
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (g_str_equal(name, functions[i].name))
            return &functions[i];
    }
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        if (g_strv_contains(refused[i].names, name)) {
            error_set(error, ERROR_INVALID, "%s() is not supported: %s", name, refused[i].why);
            return NULL;
        }
    }
    error_set(error, ERROR_INVALID, "there is no function %s()", name);
    return NULL;
}

bool function_accepts(const Function *function, Kind kind, GError **error) {
    return kind == KIND_ANY || function->accepts & (1U << kind) ||
           error_set(error, ERROR_UNSUPPORTED, "%s() cannot take %s", function->name, kind_name(kind));
}

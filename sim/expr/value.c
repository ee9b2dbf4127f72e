#include "sim/expr/value.h"

#include <math.h>

#define NANOS_PER_MILLI (NANOS_PER_UNIT / 1000)
#define MOST_NANOS ((__int128)INT64_MAX * NANOS_PER_UNIT)
#define MOST_STRING_BYTES (64 * KIB)

static const struct {
    const char *name;
    __int128 least, most;
} kinds[KIND_COUNT] = {
    [KIND_ANY] = { "a value" },
    [KIND_NULL] = { "null" },
    [KIND_BOOL] = { "a bool", 0, 1 },
    [KIND_INT] = { "an int", INT64_MIN, INT64_MAX },
    [KIND_UINT] = { "a uint", 0, UINT64_MAX },
    [KIND_DOUBLE] = { "a double" },
    [KIND_QUANTITY] = { "a quantity", -MOST_NANOS, MOST_NANOS },
    [KIND_DURATION] = { "a duration", INT64_MIN / 1000, INT64_MAX / 1000 },
    [KIND_TIME] = { "a timestamp", -62135596800 * USEC_PER_SEC, 253402300800 * USEC_PER_SEC - 1 },
    [KIND_STRING] = { "a string" },
    [KIND_LIST] = { "a list" },
    [KIND_MAP] = { "a map" },
    [KIND_OBJECT] = { "an object" },
};

void *scratch_keep(Scratch *scratch, void *block) {
    if (!scratch->blocks)
        scratch->blocks = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(scratch->blocks, block);
    return block;
}

void scratch_clear(Scratch *scratch) {
    g_clear_pointer(&scratch->blocks, g_ptr_array_unref);
}

const char *kind_name(Kind kind) {
    return kinds[kind].name;
}

bool kind_is_figure(Kind kind) {
    return kind >= KIND_BOOL && kind <= KIND_DURATION;
}

static bool is_number(Kind kind) {
    return kind == KIND_INT || kind == KIND_UINT || kind == KIND_DOUBLE;
}

static bool overflow(Kind kind, GError **error) {
    return error_set(error, ERROR_INVALID, "overflow: out of range for %s", kind_name(kind));
}

static bool division_by_zero(GError **error) {
    return error_set(error, ERROR_INVALID, "division by zero");
}

bool value_from_whole(Kind kind, __int128 whole, Value *ret, GError **error) {
    if (whole < kinds[kind].least || whole > kinds[kind].most)
        return overflow(kind, error);
    *ret = (Value){ kind, .whole = whole };
    return true;
}

bool value_from_real(Kind kind, long double real, Value *ret, GError **error) {
    if (isnan(real))
        return error_set(error, ERROR_INVALID, "NaN cannot be %s", kind_name(kind));
    return fabsl(real) < 0x1p100L ? value_from_whole(kind, (__int128)real, ret, error)
                                  : overflow(kind, error);
}

double value_to_double(const Value *value) {
    switch (value->kind) {
    case KIND_DOUBLE:
        return value->real;
    case KIND_DURATION:
        return (double)(value->whole * 1000);
    case KIND_QUANTITY:
        if (value->whole % NANOS_PER_UNIT != 0)
            return (double)value->whole / NANOS_PER_UNIT;
        return (double)(int64_t)(value->whole / NANOS_PER_UNIT);
    default:
        return (double)value->whole;
    }
}

size_t value_size(const Value *value) {
    if (value->kind == KIND_STRING)
        return g_utf8_strlen(value->string, -1);
    if (value->kind == KIND_LIST)
        return value->items ? value->count : json_array_size(value->json);
    return json_object_size(value->json);
}

bool value_is_blank(const Value *value) {
    if (value->kind >= KIND_STRING)
        return value_size(value) == 0;
    return value->kind == KIND_DOUBLE ? value->real == 0 : value->whole == 0;
}

bool value_negate(const Value *value, Value *ret, GError **error) {
    if (value->kind == KIND_INT || value->kind == KIND_QUANTITY || value->kind == KIND_DURATION)
        return value_from_whole(value->kind, -value->whole, ret, error);
    if (value->kind != KIND_DOUBLE)
        return error_set(error, ERROR_UNSUPPORTED, "cannot negate %s", kind_name(value->kind));
    *ret = value_double(-value->real);
    return true;
}

static bool mismatch(Operator op, const Value *a, const Value *b, GError **error) {
    static const char *const verbs[] = {
        [OP_ADD] = "add",
        [OP_SUBTRACT] = "subtract",
        [OP_MULTIPLY] = "multiply",
        [OP_DIVIDE] = "divide",
        [OP_REMAINDER] = "take the remainder of",
    };
    const char *hint = "";

    if (is_number(a->kind) && is_number(b->kind) && op != OP_REMAINDER)
        hint = "; write 60.0 for a double, or convert with double() or int()";
    else if ((a->kind == KIND_QUANTITY || b->kind == KIND_QUANTITY) && op <= OP_SUBTRACT)
        hint = "; convert with Quantity()";
    return error_set(error, ERROR_UNSUPPORTED, "cannot %s %s and %s%s", op < OP_ADD ? "compare" : verbs[op],
                     kind_name(a->kind), kind_name(b->kind), hint);
}

/* Exact for every int and uint. */
static long double number_of(const Value *value) {
    return value->kind == KIND_DOUBLE ? value->real : (long double)value->whole;
}

static bool compare(Operator op, const Value *a, const Value *b, Value *ret, GError **error) {
    long double x = 0, y = 0;

    if (is_number(a->kind) && is_number(b->kind)) {
        x = number_of(a);
        y = number_of(b);
    } else if ((a->kind == KIND_NULL || b->kind == KIND_NULL) && op <= OP_UNEQUAL) {
        x = a->kind != b->kind;
    } else if (a->kind != b->kind || a->kind == KIND_NULL || a->kind > KIND_STRING) {
        return mismatch(op, a, b, error);
    } else if (a->kind == KIND_STRING) {
        x = g_strcmp0(a->string, b->string);
    } else {
        x = (long double)(a->whole - b->whole);
    }

    const bool outcomes[] = {
        [OP_EQUAL] = (x == y),    [OP_UNEQUAL] = (x != y), [OP_AT_MOST] = (x <= y),
        [OP_AT_LEAST] = (x >= y), [OP_LESS] = (x < y),     [OP_GREATER] = (x > y),
    };
    *ret = value_bool(outcomes[op]);
    return true;
}

static bool operate_whole(Operator op, Kind kind, __int128 a, __int128 b, Value *ret, GError **error) {
    __int128 product = 0;

    if (op == OP_ADD || op == OP_SUBTRACT)
        return value_from_whole(kind, op == OP_ADD ? a + b : a - b, ret, error);
    if (op == OP_MULTIPLY)
        return __builtin_mul_overflow(a, b, &product) ? overflow(kind, error)
                                                      : value_from_whole(kind, product, ret, error);
    if (b == 0)
        return division_by_zero(error);
    return value_from_whole(kind, op == OP_DIVIDE ? a / b : a % b, ret, error);
}

static double operate_real(Operator op, double a, double b) {
    return op == OP_ADD ? a + b : op == OP_SUBTRACT ? a - b : op == OP_MULTIPLY ? a * b : a / b;
}

/* A quantity times or over a number, in whole thousandths. */
static bool scale(Operator op, __int128 nanos, const Value *by, Value *ret, GError **error) {
    __int128 rounded_up = (nanos + (nanos < 0 ? -1 : 1) * (NANOS_PER_MILLI - 1)) / NANOS_PER_MILLI;
    Value millis = { 0 };

    if (op == OP_DIVIDE && value_is_blank(by))
        return division_by_zero(error);
    if (by->kind == KIND_DOUBLE
            ? !value_from_real(KIND_QUANTITY, operate_real(op, (double)nanos / 1e6, by->real), &millis, error)
            : !operate_whole(op, KIND_QUANTITY, rounded_up, by->whole, &millis, error))
        return false;
    return value_from_whole(KIND_QUANTITY, millis.whole * NANOS_PER_MILLI, ret, error);
}

static bool multiply_quantities(__int128 a, __int128 b, Value *ret, GError **error) {
    __int128 product = 0;

    if (__builtin_mul_overflow(a, b, &product))
        return overflow(KIND_QUANTITY, error);
    return value_from_whole(KIND_QUANTITY, product / NANOS_PER_UNIT, ret, error);
}

static bool join(const char *a, const char *b, Scratch *scratch, Value *ret, GError **error) {
    if (strlen(a) + strlen(b) > MOST_STRING_BYTES)
        return overflow(KIND_STRING, error);
    *ret = (Value){ KIND_STRING, .string = scratch_keep(scratch, g_strconcat(a, b, NULL)) };
    return true;
}

/* The kind of a sum or difference of measures, or KIND_ANY if there is none. */
static Kind kind_of_sum(Operator op, Kind a, Kind b) {
    if (a == b && (a == KIND_QUANTITY || a == KIND_DURATION))
        return a;
    if (a == KIND_TIME && b == KIND_TIME && op == OP_SUBTRACT)
        return KIND_DURATION;
    if ((a == KIND_TIME && b == KIND_DURATION) || (a == KIND_DURATION && b == KIND_TIME && op == OP_ADD))
        return KIND_TIME;
    return KIND_ANY;
}

bool value_operate(Operator op, const Value *a, const Value *b, Scratch *scratch, Value *ret,
                   GError **error) {
    Kind both = a->kind == b->kind ? a->kind : KIND_ANY, sum = kind_of_sum(op, a->kind, b->kind);

    if (op < OP_ADD)
        return compare(op, a, b, ret, error);
    if (both == KIND_INT || both == KIND_UINT)
        return operate_whole(op, both, a->whole, b->whole, ret, error);
    if (both == KIND_DOUBLE && op != OP_REMAINDER) {
        *ret = value_double(operate_real(op, a->real, b->real));
        return true;
    }
    if (sum != KIND_ANY && (op == OP_ADD || op == OP_SUBTRACT))
        return operate_whole(op, sum, a->whole, b->whole, ret, error);
    if (a->kind == KIND_QUANTITY && is_number(b->kind) && (op == OP_MULTIPLY || op == OP_DIVIDE))
        return scale(op, a->whole, b, ret, error);
    if (is_number(a->kind) && b->kind == KIND_QUANTITY && op == OP_MULTIPLY)
        return scale(op, b->whole, a, ret, error);
    if (both == KIND_QUANTITY && op == OP_MULTIPLY)
        return multiply_quantities(a->whole, b->whole, ret, error);
    if (both == KIND_STRING && op == OP_ADD)
        return join(a->string, b->string, scratch, ret, error);
    return mismatch(op, a, b, error);
}

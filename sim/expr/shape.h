/* What pods and nodes look like. JSON alone cannot tell an unset field from a misspelt one, nor a quantity
 * from a string; shapes can, both when an expression is compiled and when it reads a tree. */
#pragma once

#include "sim/expr/expr.h"
#include "sim/expr/value.h"

typedef struct {
    const char *names; /* each with a space after it */
    const Shape *shape;
} Fields;

struct Shape {
    Kind kind;
    const char *name;     /* of an object */
    const Fields *fields; /* of an object; ends with an empty row */
    const Shape *element; /* of a list or map */
};

/* A shape of which nothing but the kind is known. */
const Shape *shape_of_kind(Kind kind);
const Shape *shape_of_variable(ExprVariable variable);

/* The shape of `x.name`, or of `x["name"]` if `indexed`. NULL with an error if there can be no such thing. */
const Shape *shape_member(const Shape *shape, const char *name, bool indexed, GError **error);

/* NULL or JSON's null gives the shape's empty value, or is missing if there is none. */
bool value_from_json(const Shape *shape, const json_t *json, Value *ret, GError **error);

bool value_member(const Value *value, const char *name, bool indexed, Value *ret, GError **error);
/* The index is below value_size(). */
bool value_item(const Value *list, size_t index, Value *ret, GError **error);

#include "sim/expr/term.h"

#include <math.h>

typedef struct {
    const Expr *expr;
    ExprScope *scope;
    Scratch *scratch;
} Run;

static bool evaluate(const Run *run, const Term *term, Value *ret, GError **error);

/* Terms that need the values of all their operands */

static bool read_variable(const Run *run, ExprVariable variable, Value *ret, GError **error) {
    const Shape *shape = shape_of_variable(variable);
    const json_t *json = run->scope->fetch(variable, run->scope->data);

    return json ? value_from_json(shape, json, ret, error)
                : error_set(error, ERROR_NOT_FOUND, "this needs %s, and there is none", shape->name);
}

static bool has_key(const Value *map, const char *key, Value *ret, GError **error) {
    if (map->kind != KIND_MAP && map->kind != KIND_OBJECT)
        return error_set(error, ERROR_UNSUPPORTED, "%s has no fields", kind_name(map->kind));

    const json_t *json = json_object_get(map->json, key);
    *ret = value_bool(json && !json_is_null(json));
    return true;
}

static bool contains(const Run *run, const Value *collection, const Value *wanted, Value *ret,
                     GError **error) {
    if (!check_membership(wanted->kind, collection->kind, error))
        return false;
    if (collection->kind == KIND_MAP)
        return has_key(collection, wanted->string, ret, error);

    *ret = value_bool(false);
    for (size_t i = 0; i < value_size(collection) && !ret->whole; i++) {
        Value item = { 0 };

        if (!value_item(collection, i, &item, error) ||
            !value_operate(OP_EQUAL, wanted, &item, run->scratch, ret, error))
            return false;
    }
    return true;
}

static bool look_up(const Value *collection, const Value *index, Value *ret, GError **error) {
    if (!check_index(collection->kind, index->kind, error))
        return false;
    if (index->kind == KIND_STRING)
        return value_member(collection, index->string, true, ret, error);
    if (index->whole < 0 || index->whole >= value_size(collection))
        return error_set(error, ERROR_NOT_FOUND, "there is no item %.0f in a list of %zu",
                         (double)index->whole, value_size(collection));
    return value_item(collection, (size_t)index->whole, ret, error);
}

static bool call(const Run *run, const Function *function, const Value *arguments, Value *ret,
                 GError **error) {
    for (size_t i = 0; i < function->arity; i++) {
        if (!function_accepts(function, arguments[i].kind, error))
            return false;
    }
    return function->call(arguments, run->scope, ret, error);
}

static bool apply(const Run *run, const Term *term, const Value *operands, Value *ret, GError **error) {
    switch (term->type) {
    case TERM_LITERAL:
        *ret = term->literal;
        return true;
    case TERM_VARIABLE:
        return read_variable(run, term->variable, ret, error);
    case TERM_LIST:
        *ret = (Value){ KIND_LIST, .shape = term->shape, .items = operands, .count = term->count };
        return true;
    case TERM_FIELD:
        return value_member(&operands[0], term->name, false, ret, error);
    case TERM_HAS:
        return has_key(&operands[0], term->name, ret, error);
    case TERM_INDEX:
        return look_up(&operands[0], &operands[1], ret, error);
    case TERM_CALL:
        return call(run, term->function, operands, ret, error);
    case TERM_NOT:
        *ret = value_bool(value_is_blank(&operands[0]));
        return check_condition(operands[0].kind, error);
    case TERM_NEGATE:
        return value_negate(&operands[0], ret, error);
    case TERM_IN:
        return contains(run, &operands[1], &operands[0], ret, error);
    default:
        return value_operate(term->op, &operands[0], &operands[1], run->scratch, ret, error);
    }
}

static bool evaluate_strict(const Run *run, const Term *term, Value *ret, GError **error) {
    Value few[FUNCTION_MAX_ARGUMENTS] = { 0 };
    Value *operands = term->type == TERM_LIST ? scratch_keep(run->scratch, g_new0(Value, term->count)) : few;

    for (size_t i = 0; i < term->count; i++) {
        if (!evaluate(run, term->operands[i], &operands[i], error))
            return false;
    }
    return apply(run, term, operands, ret, error) || expr_blame(run->expr, term->at, error);
}

/* Terms that may leave an operand alone */

static bool evaluate_condition(const Run *run, const Term *term, Value *ret, GError **error) {
    return evaluate(run, term, ret, error) &&
           (check_condition(ret->kind, error) || expr_blame(run->expr, term->at, error));
}

/* As in CEL, a right operand that decides the matter makes a failure on the left irrelevant. */
static bool recover(const Run *run, const Term *term, const GError *failure, Value *ret, GError **error) {
    if (evaluate_condition(run, term->operands[1], ret, NULL) && ret->whole == (term->type == TERM_OR))
        return true;
    g_propagate_error(error, g_error_copy(failure));
    return false;
}

static bool evaluate_and(const Run *run, const Term *term, Value *ret, GError **error) {
    g_autoptr(GError) failure = NULL;

    if (!evaluate_condition(run, term->operands[0], ret, &failure))
        return recover(run, term, failure, ret, error);
    return !ret->whole || evaluate_condition(run, term->operands[1], ret, error);
}

static bool evaluate_or(const Run *run, const Term *term, Value *ret, GError **error) {
    g_autoptr(GError) failure = NULL;

    if (evaluate(run, term->operands[0], ret, &failure)) {
        if (!value_is_blank(ret))
            return true;
    } else if (!error_is(failure, ERROR_NOT_FOUND) || term->operands[0]->shape->kind == KIND_BOOL) {
        return recover(run, term, failure, ret, error);
    }
    return evaluate(run, term->operands[1], ret, error);
}

static bool evaluate(const Run *run, const Term *term, Value *ret, GError **error) {
    switch (term->type) {
    case TERM_AND:
        return evaluate_and(run, term, ret, error);
    case TERM_OR:
        return evaluate_or(run, term, ret, error);
    case TERM_CHOICE:
        return evaluate_condition(run, term->operands[0], ret, error) &&
               evaluate(run, term->operands[ret->whole ? 1 : 2], ret, error);
    default:
        return evaluate_strict(run, term, ret, error);
    }
}

static bool to_figure(const Value *value, double *ret, GError **error) {
    if (!check_result(value->kind, error))
        return false;

    double figure = value_to_double(value);
    if (!isfinite(figure))
        return error_set(error, ERROR_INVALID, "the result is not finite");
    if (figure < 0)
        return error_set(error, ERROR_INVALID, "the result is negative (%g)", figure);
    *ret = fabs(figure); /* not -0.0 */
    return true;
}

bool expr_evaluate(const Expr *expr, ExprScope *scope, double *ret, GError **error) {
    g_auto(Scratch) scratch = { 0 };
    Value value = { 0 };

    return evaluate(&(Run){ expr, scope, &scratch }, expr->root, &value, error) &&
           (to_figure(&value, ret, error) || expr_blame(expr, expr->text, error));
}

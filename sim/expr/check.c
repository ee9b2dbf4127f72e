#include "sim/expr/term.h"

static bool may_be(Kind kind, Kind wanted) {
    return kind == KIND_ANY || kind == wanted;
}

bool check_condition(Kind kind, GError **error) {
    return may_be(kind, KIND_BOOL) ||
           error_set(error, ERROR_UNSUPPORTED, "a condition must be a bool, not %s", kind_name(kind));
}

bool check_index(Kind collection, Kind index, GError **error) {
    return (may_be(collection, KIND_LIST) && (may_be(index, KIND_INT) || index == KIND_UINT)) ||
           ((may_be(collection, KIND_MAP) || collection == KIND_OBJECT) && may_be(index, KIND_STRING)) ||
           error_set(error, ERROR_UNSUPPORTED, "cannot index %s with %s", kind_name(collection),
                     kind_name(index));
}

bool check_membership(Kind item, Kind collection, GError **error) {
    return may_be(collection, KIND_LIST) || (collection == KIND_MAP && may_be(item, KIND_STRING)) ||
           error_set(error, ERROR_UNSUPPORTED, "cannot look for %s in %s", kind_name(item),
                     kind_name(collection));
}

bool check_result(Kind kind, GError **error) {
    return kind == KIND_ANY || kind_is_figure(kind) ||
           error_set(error, ERROR_UNSUPPORTED, "the result is %s, not a quantity or a number%s",
                     kind_name(kind), kind == KIND_STRING ? "; convert with Quantity()" : "");
}

static Kind operand_kind(const Term *term, size_t index) {
    return term->operands[index]->shape->kind;
}

static const Shape *shape_if(bool sound, Kind kind) {
    return sound ? shape_of_kind(kind) : NULL;
}

static const Shape *either(const Term *a, const Term *b) {
    return a->shape == b->shape ? a->shape : shape_of_kind(KIND_ANY);
}

/* A value on which no operator fails but for its kind. */
static Value specimen(Kind kind) {
    if (kind == KIND_STRING)
        return (Value){ kind, .string = "" };
    return kind == KIND_DOUBLE ? value_double(1) : (Value){ kind, .whole = 1 };
}

/* Trying the operator out keeps its typing rules in one place. */
static const Shape *shape_of_operation(const Term *term, GError **error) {
    Value a = specimen(operand_kind(term, 0)), b = specimen(operand_kind(term, term->count - 1)),
          result = { 0 };
    g_auto(Scratch) scratch = { 0 };

    if (a.kind == KIND_ANY || b.kind == KIND_ANY)
        return shape_of_kind(term->type == TERM_BINARY && term->op < OP_ADD ? KIND_BOOL : KIND_ANY);

    bool sound = term->type == TERM_NEGATE ? value_negate(&a, &result, error)
                                           : value_operate(term->op, &a, &b, &scratch, &result, error);
    return shape_if(sound, result.kind);
}

static const Shape *shape_of_index(const Term *term, GError **error) {
    const Shape *collection = term->operands[0]->shape;
    const Term *index = term->operands[1];

    if (!check_index(collection->kind, index->shape->kind, error))
        return NULL;
    if (collection->kind == KIND_OBJECT && index->type == TERM_LITERAL)
        return shape_member(collection, index->literal.string, true, error);
    return collection->element ? collection->element : shape_of_kind(KIND_ANY);
}

static const Shape *shape_of_call(const Term *term, GError **error) {
    const Function *function = term->function;
    bool sound = term->count == function->arity ||
                 error_set(error, ERROR_INVALID, "%s() takes %zu argument%s, not %zu", function->name,
                           function->arity, function->arity == 1 ? "" : "s", term->count);

    for (size_t i = 0; sound && i < term->count; i++)
        sound = function_accepts(function, operand_kind(term, i), error);
    return shape_if(sound, function->result);
}

static const Shape *shape_of_term(const Term *term, GError **error) {
    switch (term->type) {
    case TERM_LITERAL:
        return shape_of_kind(term->literal.kind);
    case TERM_VARIABLE:
        return shape_of_variable(term->variable);
    case TERM_LIST:
        return shape_of_kind(KIND_LIST);
    case TERM_FIELD:
        return shape_member(term->operands[0]->shape, term->name, false, error);
    case TERM_HAS:
        return shape_of_kind(KIND_BOOL);
    case TERM_INDEX:
        return shape_of_index(term, error);
    case TERM_CALL:
        return shape_of_call(term, error);
    case TERM_NEGATE:
    case TERM_BINARY:
        return shape_of_operation(term, error);
    case TERM_IN:
        return shape_if(check_membership(operand_kind(term, 0), operand_kind(term, 1), error), KIND_BOOL);
    case TERM_NOT:
    case TERM_AND:
        return shape_if(check_condition(operand_kind(term, 0), error) &&
                            check_condition(operand_kind(term, term->count - 1), error),
                        KIND_BOOL);
    case TERM_OR:
        return either(term->operands[0], term->operands[1]);
    case TERM_CHOICE:
        return check_condition(operand_kind(term, 0), error) ? either(term->operands[1], term->operands[2])
                                                             : NULL;
    }
    g_assert_not_reached();
}

bool term_check(Term *term, GError **error) {
    term->shape = shape_of_term(term, error);
    return term->shape != NULL;
}

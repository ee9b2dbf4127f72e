/* The tree that the parser builds, the checker types and the evaluator walks. */
#pragma once

#include "sim/expr/function.h"
#include "sim/expr/shape.h"

typedef enum {
    TERM_LITERAL,
    TERM_VARIABLE,
    TERM_LIST,   /* [a, b, ...] */
    TERM_FIELD,  /* a.name */
    TERM_HAS,    /* has(a.name) */
    TERM_INDEX,  /* a[b] */
    TERM_CALL,   /* function(a, b) */
    TERM_NOT,    /* !a */
    TERM_NEGATE, /* -a */
    TERM_BINARY, /* a op b */
    TERM_IN,     /* a in b */
    TERM_AND,    /* a && b */
    TERM_OR,     /* a || b */
    TERM_CHOICE, /* a ? b : c */
} TermType;

typedef struct Term Term;

struct Term {
    TermType type;
    const char *at;     /* the place in the text that its errors name */
    const Shape *shape; /* what the checker knows of its value */
    union {
        Value literal;
        ExprVariable variable;
        const char *name;
        const Function *function;
        Operator op;
    };
    size_t count;
    Term *operands[];
};

struct Expr {
    char *text;
    Term *root;
    Scratch memory; /* holds the terms and their strings */
};

/* Puts the place before the error's message. Returns false. */
bool expr_blame(const Expr *expr, const char *at, GError **error);

/* Sets the shape of a term whose operands have theirs. Refuses only what no pod or node could make right. */
bool term_check(Term *term, GError **error);

/* The rules that are applied to shapes where these are known, and again to values. KIND_ANY passes. */
bool check_condition(Kind kind, GError **error);
bool check_index(Kind collection, Kind index, GError **error);
bool check_membership(Kind item, Kind collection, GError **error);
bool check_result(Kind kind, GError **error);

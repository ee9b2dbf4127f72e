/* A Pratt parser. Each term is checked as it is made, and the first fault ends the parse. */
#include "sim/expr/lexer.h"
#include "sim/expr/term.h"

typedef struct {
    Expr *expr;
    Token token; /* the next one to be consumed */
    int depth;
    GError **error;
} Parser;

typedef struct {
    const char *symbol;
    int power;
    TermType type;
    Operator op;
} Infix;

static const Infix infixes[] = {
    { "||", 1, TERM_OR },
    { "&&", 2, TERM_AND },
    { "in", 3, TERM_IN },
    { "==", 3, TERM_BINARY, OP_EQUAL },
    { "!=", 3, TERM_BINARY, OP_UNEQUAL },
    { "<=", 3, TERM_BINARY, OP_AT_MOST },
    { ">=", 3, TERM_BINARY, OP_AT_LEAST },
    { "<", 3, TERM_BINARY, OP_LESS },
    { ">", 3, TERM_BINARY, OP_GREATER },
    { "+", 4, TERM_BINARY, OP_ADD },
    { "-", 4, TERM_BINARY, OP_SUBTRACT },
    { "*", 5, TERM_BINARY, OP_MULTIPLY },
    { "/", 5, TERM_BINARY, OP_DIVIDE },
    { "%", 5, TERM_BINARY, OP_REMAINDER },
};

static const char *const variables[EXPR_VARIABLE_COUNT] = { "pod", "node", "container" };

bool expr_blame(const Expr *expr, const char *at, GError **error) {
    int line = 1, column = 1;

    for (const char *c = expr->text; c < at; c = g_utf8_next_char(c)) {
        line += *c == '\n';
        column = *c == '\n' ? 1 : column + 1;
    }
    if (line > 1)
        g_prefix_error(error, "line %d, column %d: ", line, column);
    else
        g_prefix_error(error, "column %d: ", column);
    return false;
}

static Term *blame(Parser *p, const char *at) {
    expr_blame(p->expr, at, p->error);
    return NULL;
}

static Term *expected(Parser *p, const char *what) {
    if (p->token.type == TOKEN_END)
        error_set(p->error, ERROR_INVALID, "expected %s, but the expression ends", what);
    else
        error_set(p->error, ERROR_INVALID, "expected %s, but found %.*s", what, p->token.length, p->token.at);
    return blame(p, p->token.at);
}

static bool advance(Parser *p) {
    return token_next(&p->token, &p->expr->memory, p->error) || blame(p, p->token.at);
}

static bool sees(const Parser *p, const char *symbol) {
    return p->token.type == TOKEN_SYMBOL && token_is(&p->token, symbol);
}

static bool consume(Parser *p, const char *symbol) {
    ShortText quoted;

    if (sees(p, symbol))
        return advance(p);
    g_snprintf(quoted.s, sizeof quoted.s, "\"%s\"", symbol);
    return expected(p, quoted.s);
}

static const char *keep_name(Parser *p) {
    return scratch_keep(&p->expr->memory, g_strndup(p->token.at, p->token.length));
}

/* NULL if an operand is, or if the term makes no sense. */
static Term *make(Parser *p, const Term *head, Term *const *operands, size_t count) {
    Term *term = scratch_keep(&p->expr->memory, g_malloc(sizeof(Term) + count * sizeof(Term *)));

    *term = *head;
    term->count = count;
    for (size_t i = 0; i < count; i++) {
        if (!(term->operands[i] = operands[i]))
            return NULL;
    }
    return term_check(term, p->error) ? term : blame(p, term->at);
}

/* Every recursion that the text can repeat at will passes through here. */
static Term *nested(Parser *p, Term *(*parse)(Parser *)) {
    if (p->depth == EXPR_MAX_DEPTH) {
        error_set(p->error, ERROR_INVALID, "nested more than %d levels deep", EXPR_MAX_DEPTH);
        return blame(p, p->token.at);
    }
    p->depth++;
    Term *term = parse(p);
    p->depth--;
    return term;
}

static Term *parse_expression(Parser *p);

static Term *parse_between(Parser *p, const char *open, const char *close) {
    Term *term = consume(p, open) ? nested(p, parse_expression) : NULL;

    return term && consume(p, close) ? term : NULL;
}

/* Makes a term of `first`, if any, and the items from the present bracket to `close`. */
static Term *parse_items(Parser *p, const Term *head, Term *first, const char *close) {
    g_autoptr(GPtrArray) items = g_ptr_array_new();

    if (first)
        g_ptr_array_add(items, first);
    do {
        if (!advance(p))
            return NULL;
        if (sees(p, close))
            break;

        Term *item = nested(p, parse_expression);
        if (!item)
            return NULL;
        g_ptr_array_add(items, item);
    } while (sees(p, ","));
    return consume(p, close) ? make(p, head, (Term **)items->pdata, items->len) : NULL;
}

static Term *parse_call(Parser *p, const char *at, const char *name, Term *receiver) {
    const Function *function = function_find(name, p->error);

    if (!function)
        return blame(p, at);
    return parse_items(p, &(Term){ TERM_CALL, at, .function = function }, receiver, ")");
}

static Term *parse_has(Parser *p, const char *at) {
    Term *field = parse_between(p, "(", ")");

    if (!field)
        return NULL;
    if (field->type == TERM_FIELD)
        return make(p, &(Term){ TERM_HAS, at, .name = field->name }, field->operands, 1);
    error_set(p->error, ERROR_INVALID, "has() takes a field, as in has(a.b); for a key, write \"b\" in a");
    return blame(p, at);
}

static Term *parse_name(Parser *p) {
    const char *at = p->token.at, *name = keep_name(p);

    if (!advance(p))
        return NULL;
    if (sees(p, "("))
        return g_str_equal(name, "has") ? parse_has(p, at) : parse_call(p, at, name, NULL);
    for (ExprVariable variable = 0; variable < EXPR_VARIABLE_COUNT; variable++) {
        if (g_str_equal(name, variables[variable]))
            return make(p, &(Term){ TERM_VARIABLE, at, .variable = variable }, NULL, 0);
    }
    error_set(p->error, ERROR_INVALID, "there is no variable \"%s\", only pod, node and container", name);
    return blame(p, at);
}

static Term *parse_literal(Parser *p) {
    Term head = { TERM_LITERAL, p->token.at, .literal = p->token.value };

    if (head.literal.kind == KIND_INT &&
        !value_from_whole(KIND_INT, head.literal.whole, &head.literal, p->error))
        return blame(p, head.at);
    return advance(p) ? make(p, &head, NULL, 0) : NULL;
}

static Term *parse_primary(Parser *p) {
    if (p->token.type == TOKEN_LITERAL)
        return parse_literal(p);
    if (p->token.type == TOKEN_NAME)
        return parse_name(p);
    if (sees(p, "["))
        return parse_items(p, &(Term){ TERM_LIST, p->token.at }, NULL, "]");
    return sees(p, "(") ? parse_between(p, "(", ")") : expected(p, "a value");
}

static Term *parse_member(Parser *p, Term *owner) {
    if (p->token.type != TOKEN_NAME)
        return expected(p, "a name");

    const char *at = p->token.at, *name = keep_name(p);
    if (!advance(p))
        return NULL;
    return sees(p, "(") ? parse_call(p, at, name, owner)
                        : make(p, &(Term){ TERM_FIELD, at, .name = name }, &owner, 1);
}

static Term *parse_postfix(Parser *p) {
    Term *term = parse_primary(p);

    while (term && (sees(p, ".") || sees(p, "["))) {
        Term index = { TERM_INDEX, p->token.at };

        if (sees(p, "["))
            term = make(p, &index, (Term *[]){ term, parse_between(p, "[", "]") }, 2);
        else
            term = advance(p) ? parse_member(p, term) : NULL;
    }
    return term;
}

static Term *parse_unary(Parser *p) {
    Term head = { sees(p, "!") ? TERM_NOT : TERM_NEGATE, p->token.at };
    Value *next = &p->token.value;

    if (!sees(p, "!") && !sees(p, "-"))
        return parse_postfix(p);
    if (!advance(p))
        return NULL;
    /* The least int has no positive counterpart to negate. */
    if (head.type == TERM_NEGATE && next->kind == KIND_INT && next->whole > INT64_MAX) {
        next->whole = INT64_MIN;
        return parse_postfix(p);
    }
    return make(p, &head, (Term *[]){ nested(p, parse_unary) }, 1);
}

static const Infix *next_infix(const Parser *p) {
    for (size_t i = 0; i < G_N_ELEMENTS(infixes); i++) {
        if (sees(p, infixes[i].symbol))
            return &infixes[i];
    }
    return NULL;
}

/* Takes operators for as long as they bind more tightly than `power`. */
static Term *parse_binary(Parser *p, int power) {
    Term *left = parse_unary(p);

    for (const Infix *infix; left && (infix = next_infix(p)) && infix->power > power;) {
        Term head = { infix->type, p->token.at, .op = infix->op };

        left = advance(p) ? make(p, &head, (Term *[]){ left, parse_binary(p, infix->power) }, 2) : NULL;
    }
    return left;
}

static Term *parse_expression(Parser *p) {
    Term *condition = parse_binary(p, 0);

    if (!condition || !sees(p, "?"))
        return condition;

    Term head = { TERM_CHOICE, p->token.at };
    Term *then = parse_between(p, "?", ":");
    return then ? make(p, &head, (Term *[]){ condition, then, nested(p, parse_expression) }, 3) : NULL;
}

static Term *parse_text(Parser *p) {
    const char *text = p->expr->text, *valid_end = NULL;
    bool valid = g_utf8_validate(text, -1, &valid_end);

    if (strlen(text) > EXPR_MAX_BYTES) {
        error_set(p->error, ERROR_INVALID, "the expression is longer than the limit of %d bytes",
                  EXPR_MAX_BYTES);
        return blame(p, MIN(valid_end, text + EXPR_MAX_BYTES));
    }
    if (!valid) {
        error_set(p->error, ERROR_INVALID, "not valid UTF-8");
        return blame(p, valid_end);
    }

    Term *root = advance(p) ? parse_expression(p) : NULL;
    if (root && p->token.type != TOKEN_END)
        return expected(p, "an operator");
    return !root || check_result(root->shape->kind, p->error) ? root : blame(p, text);
}

Expr *expr_compile(const char *text, GError **error) {
    g_autoptr(Expr) expr = g_new0(Expr, 1);

    expr->text = g_strndup(text, strnlen(text, EXPR_MAX_BYTES + 1));
    expr->root = parse_text(&(Parser){ expr, { .at = expr->text }, .error = error });
    return expr->root ? g_steal_pointer(&expr) : NULL;
}

void expr_free(Expr *expr) {
    if (!expr)
        return;
    scratch_clear(&expr->memory);
    g_free(expr->text);
    g_free(expr);
}

/* Splits an expression into tokens. */
#pragma once

#include "sim/expr/value.h"

typedef enum {
    TOKEN_END,
    TOKEN_LITERAL,
    TOKEN_NAME,
    TOKEN_SYMBOL, /* punctuation, an operator or `in` */
} TokenType;

typedef struct {
    TokenType type;
    const char *at; /* within the expression's text */
    int length;
    Value value; /* of a literal; an int may be 2^63, which is in range only after a minus sign */
} Token;

/* Replaces *token with the one after it; start from `{ .at = text }`. The text is valid UTF-8. Strings are
 * kept in `scratch`. After an error, token->at is the place at fault. */
bool token_next(Token *token, Scratch *scratch, GError **error);

bool token_is(const Token *token, const char *text);

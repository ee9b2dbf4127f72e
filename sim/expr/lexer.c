#include "sim/expr/lexer.h"

#include <math.h>

#define DIGITS "0123456789"

bool token_is(const Token *token, const char *text) {
    return strncmp(token->at, text, token->length) == 0 && text[token->length] == '\0';
}

static const char *skip_blanks(const char *at) {
    for (;;) {
        at += strspn(at, " \t\n\r\f");
        if (at[0] != '/' || at[1] != '/')
            return at;
        at += strcspn(at, "\n");
    }
}

static const char *skip_word(const char *at) {
    while (g_ascii_isalnum(*at) || *at == '_')
        at++;
    return at;
}

/* Numbers */

static const char *skip_decimal(const char *at) {
    at += strspn(at, DIGITS);
    if (*at == '.' && g_ascii_isdigit(at[1]))
        at += 1 + strspn(at + 1, DIGITS);
    if (*at != 'e' && *at != 'E')
        return at;

    const char *exponent = at + 1 + (at[1] == '-' || at[1] == '+');
    return g_ascii_isdigit(*exponent) ? exponent + strspn(exponent, DIGITS) : at;
}

static bool read_integer(const char *text, unsigned base, Kind kind, Value *ret, GError **error) {
    g_autofree char *digits = g_strndup(text, strlen(text) - (kind == KIND_UINT));
    guint64 most = kind == KIND_UINT ? UINT64_MAX : (guint64)INT64_MAX + 1, number = 0;

    if (!g_ascii_string_to_unsigned(digits, base, 0, most, &number, NULL))
        return error_set(error, ERROR_INVALID, "overflow: out of range for %s", kind_name(kind));
    *ret = (Value){ kind, .whole = number };
    return true;
}

static bool read_number(Token *token, GError **error) {
    const char *at = token->at;
    bool hex = at[0] == '0' && g_ascii_tolower(at[1]) == 'x' && g_ascii_isxdigit(at[2]);
    const char *end = hex ? at + 2 + strspn(at + 2, DIGITS "abcdefABCDEF") : skip_decimal(at);
    bool whole = hex || end == at + strspn(at, DIGITS);
    Quantity quantity = { 0 };

    token->length = skip_word(end) - at;
    g_autofree char *text = g_strndup(at, token->length);
    const char *suffix = text + (end - at);

    if (whole && (!*suffix || g_ascii_strcasecmp(suffix, "u") == 0))
        return read_integer(hex ? text + 2 : text, hex ? 16 : 10, *suffix ? KIND_UINT : KIND_INT,
                            &token->value, error);
    if (*suffix)
        return quantity_parse(text, &quantity, error) &&
               value_from_whole(KIND_QUANTITY, quantity.nanos, &token->value, error);
    token->value = value_double(g_ascii_strtod(text, NULL));
    return isfinite(token->value.real) ||
           error_set(error, ERROR_INVALID, "overflow: out of range for a double");
}

/* Strings */

/* Moves *cursor past what follows a backslash. Gives 0 if that is not an escape. */
static gunichar read_escape(const char **cursor) {
    static const char letters[] = "abfnrtv\\'\"`?", meanings[] = "\a\b\f\n\r\t\v\\'\"`?";
    char letter = **cursor;
    int base = g_ascii_isdigit(letter) ? 8 : 16;
    int digits = base == 8                        ? 3
                 : letter == 'u'                  ? 4
                 : letter == 'U'                  ? 8
                 : g_ascii_tolower(letter) == 'x' ? 2
                                                  : 0;
    const char *simple = letter ? strchr(letters, letter) : NULL;
    gunichar code = simple ? meanings[simple - letters] : 0;

    *cursor += base == 16;
    while (digits-- > 0) {
        int digit = g_ascii_xdigit_value(*(*cursor)++);

        if (digit < 0 || digit >= base)
            return 0;
        code = code * base + digit;
    }
    return g_unichar_validate(code) ? code : 0;
}

static bool read_string(Token *token, Scratch *scratch, GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    const char quote = *token->at, *at = token->at + 1;

    if (at[0] == quote && at[1] == quote)
        return error_set(error, ERROR_INVALID, "triple-quoted strings are not supported");
    while (*at != quote) {
        const char *start = at++;

        if (!*start || *start == '\n')
            return error_set(error, ERROR_INVALID, "this string has no closing quote");
        if (*start != '\\') {
            g_string_append_c(text, *start);
            continue;
        }

        gunichar code = read_escape(&at);
        if (!code) {
            token->at = start;
            return error_set(error, ERROR_INVALID, "unknown escape; write \\\\ for a backslash");
        }
        g_string_append_unichar(text, code);
    }
    token->length = at + 1 - token->at;
    token->value = (Value){ KIND_STRING, .string = scratch_keep(scratch, g_strdup(text->str)) };
    return true;
}

/* Words and symbols */

static bool read_word(Token *token, GError **error) {
    token->length = skip_word(token->at) - token->at;

    char next = token->at[token->length];
    if ((next == '"' || next == '\'') && token->length == 1 && strchr("rRbB", *token->at))
        return error_set(error, ERROR_INVALID, "raw strings and bytes are not supported");
    if (token_is(token, "true") || token_is(token, "false"))
        token->value = value_bool(*token->at == 't');
    else if (token_is(token, "null"))
        token->value = (Value){ KIND_NULL };
    else
        token->type = token_is(token, "in") ? TOKEN_SYMBOL : TOKEN_NAME;
    return true;
}

static bool read_symbol(Token *token, GError **error) {
    const char *at = token->at;
    gunichar code = g_utf8_get_char(at);

    token->type = TOKEN_SYMBOL;
    token->length = (strchr("=!<>", *at) && at[1] == '=') || (strchr("&|", *at) && at[1] == *at) ? 2 : 1;
    if (token->length == 2 || strchr("+-*/%!<>?:.,()[]", *at))
        return true;
    if (*at == '{')
        return error_set(error, ERROR_INVALID, "map literals are not supported");
    if (strchr("=&|", *at))
        return error_set(error, ERROR_INVALID, "unexpected \"%c\"; did you mean \"%c%c\"?", *at, *at, *at);
    if (g_ascii_isgraph(*at))
        return error_set(error, ERROR_INVALID, "unexpected \"%c\"", *at);
    return error_set(error, ERROR_INVALID, "unexpected character U+%04X; use plain quotes and spaces", code);
}

bool token_next(Token *token, Scratch *scratch, GError **error) {
    const char *at = skip_blanks(token->at + token->length);

    *token = (Token){ *at ? TOKEN_LITERAL : TOKEN_END, at };
    if (!*at)
        return true;
    if (g_ascii_isdigit(at[*at == '.']))
        return read_number(token, error);
    if (*at == '"' || *at == '\'')
        return read_string(token, scratch, error);
    return skip_word(at) > at ? read_word(token, error) : read_symbol(token, error);
}

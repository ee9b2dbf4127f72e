#include "attune/base/quantity.h"

#include <inttypes.h>
#include <string.h>

typedef unsigned __int128 Wide;

#define MOST_NANOS ((Wide)INT64_MAX * NANOS_PER_UNIT)
#define MOST_DIGITS 64
#define MOST_EXPONENT 1000
/* 64 PiB, or as many millicores. Leaves room to sum a pod's containers and to apply margins. */
#define MOST_AMOUNT (INT64_C(1) << 56)

typedef struct {
    const char *text;
    int ten, two; /* the factor is 10^ten * 2^two */
} Suffix;

static const Suffix suffixes[] = {
    { "Ei", 0, 60 }, { "Pi", 0, 50 }, { "Ti", 0, 40 }, { "Gi", 0, 30 }, { "Mi", 0, 20 }, { "Ki", 0, 10 },
    { "E", 18 },     { "P", 15 },     { "T", 12 },     { "G", 9 },      { "M", 6 },      { "k", 3 },
    { "", 0 },       { "m", -3 },     { "u", -6 },     { "n", -9 },
};

/* A decimal number as single digits, least significant first: room for MOST_DIGITS times 2^60. */
typedef struct {
    uint8_t digit[MOST_DIGITS + 20];
    int count;
    int exponent;
} Decimal;

static bool read_suffix(const char *text, Suffix *ret) {
    int64_t exponent = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        if (g_str_equal(text, suffixes[i].text)) {
            *ret = suffixes[i];
            return true;
        }
    }
    if (g_ascii_tolower(*text) != 'e' ||
        !g_ascii_string_to_signed(text + 1, 10, -MOST_EXPONENT, MOST_EXPONENT, &exponent, NULL))
        return false;
    *ret = (Suffix){ .ten = (int)exponent };
    return true;
}

static bool read_digits(const char *text, size_t length, Decimal *number) {
    bool seen_point = false;

    while (length-- > 0) {
        if (text[length] != '.') {
            number->digit[number->count++] = text[length] - '0';
        } else if (seen_point) {
            return false;
        } else {
            seen_point = true;
            number->exponent = -number->count;
        }
    }
    return number->count > 0;
}

static void shift_left(Decimal *number, int bits) {
    Wide carry = 0;

    for (int i = 0; i < number->count || carry; i++) {
        carry += (Wide)number->digit[i] << bits;
        number->digit[i] = carry % 10;
        number->count = MAX(number->count, i + 1);
        carry /= 10;
    }
}

/* Rounds up to an integer. Anything above MOST_NANOS stands for "too large". */
static Wide round_up(const Decimal *number) {
    Wide whole = 0;
    bool inexact = false;

    for (int i = number->count - 1; i >= 0 && whole <= MOST_NANOS; i--) {
        if (i + number->exponent >= 0)
            whole = whole * 10 + number->digit[i];
        else
            inexact |= number->digit[i] != 0;
    }
    for (int i = 0; i < number->exponent && whole <= MOST_NANOS; i++)
        whole *= 10;
    return whole + inexact;
}

bool quantity_parse(const char *text, Quantity *ret, GError **error) {
    const char *digits = text + (*text == '-' || *text == '+');
    size_t length = strspn(digits, "0123456789.");
    Decimal number = { 0 };
    Suffix suffix;

    if (length > MOST_DIGITS)
        return error_set(error, ERROR_INVALID, "\"%.20s...\" has too many digits", text);
    if (!read_digits(digits, length, &number))
        return error_set(error, ERROR_INVALID, "\"%s\" is not a quantity such as 250m or 512Mi", text);
    if (!read_suffix(digits + length, &suffix))
        return error_set(error, ERROR_INVALID, "\"%s\" has an unknown suffix; use m, k, M, G, Ki, Mi or Gi",
                         text);

    shift_left(&number, suffix.two);
    number.exponent += suffix.ten + 9;
    Wide nanos = round_up(&number);
    if (nanos > MOST_NANOS)
        return error_set(error, ERROR_INVALID, "\"%s\" is too large", text);
    ret->nanos = *text == '-' ? -(__int128)nanos : (__int128)nanos;
    return true;
}

bool amount_parse(Resource resource, const char *text, Amount *ret, GError **error) {
    int64_t unit = resource == RESOURCE_CPU ? NANOS_PER_UNIT / 1000 : NANOS_PER_UNIT;
    Quantity quantity = { 0 };

    if (!quantity_parse(text, &quantity, error))
        return false;
    if (quantity.nanos < 0)
        return error_set(error, ERROR_INVALID, "\"%s\" is negative", text);

    __int128 amount = (quantity.nanos + unit - 1) / unit;
    if (amount > MOST_AMOUNT)
        return error_set(error, ERROR_INVALID, "\"%s\" is too large", text);
    *ret = (Amount)amount;
    return true;
}

/* How many of the resource's units the suffix stands for; 0 if it is not a whole number that we write. */
static int64_t suffix_factor(const Suffix *suffix, Resource resource) {
    int ten = suffix->ten + (resource == RESOURCE_CPU ? 3 : 0);
    int64_t factor = INT64_C(1) << suffix->two;

    if (ten < 0 || ten > 18 || (suffix->two && resource == RESOURCE_CPU))
        return 0;
    while (ten-- > 0)
        factor *= 10;
    return factor;
}

ShortText amount_format(Resource resource, Amount amount) {
    ShortText text = { "0" };
    int64_t best = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(suffixes) && amount != 0; i++) {
        int64_t factor = suffix_factor(&suffixes[i], resource);

        if (factor > best && amount % factor == 0) {
            best = factor;
            g_snprintf(text.s, sizeof text.s, "%" PRId64 "%s", amount / factor, suffixes[i].text);
        }
    }
    return text;
}

#include "aggregator/history/series.h"

#include <math.h>
#include <string.h>

/* A code is 5 bits of exponent over 11 of mantissa, with a hidden bit. Counts up to 4096 are exact. */
#define MANTISSA_BITS 11
#define MANTISSA_ONE (1 << MANTISSA_BITS)

/* Sharing a report out over slots leaves rounding noise, which must not become a whole unit. */
#define NOISE 1e-6

G_STATIC_ASSERT(sizeof(Point) == 8);

static const double value_unit[RESOURCE_COUNT] = { [RESOURCE_CPU] = 1, [RESOURCE_MEMORY] = KIB };

uint16_t value_encode(Resource resource, double value) {
    double units = fmax(ceil(value / value_unit[resource] - NOISE), 0);
    int shift = units < MANTISSA_ONE ? 0 : ilogb(units) - MANTISSA_BITS;

    return (uint16_t)fmin((double)shift * MANTISSA_ONE + ceil(ldexp(units, -shift)), VALUE_ABSENT - 1);
}

double value_decode(Resource resource, uint16_t code) {
    int shift = MAX(code / MANTISSA_ONE - 1, 0);

    return ldexp(code - shift * MANTISSA_ONE, shift) * value_unit[resource];
}

int slot_compare(Slot a, Slot b) {
    if (a.start.usec != b.start.usec)
        return a.start.usec < b.start.usec ? -1 : 1;
    return (a.step.usec > b.step.usec) - (a.step.usec < b.step.usec);
}

static void chunk_clear(void *chunk) {
    g_free(((Chunk *)chunk)->points);
}

void series_init(Series *series) {
    *series = (Series){ .chunks = g_array_new(false, false, sizeof(Chunk)) };
    g_array_set_clear_func(series->chunks, chunk_clear);
}

void series_clear(Series *series) {
    g_clear_pointer(&series->chunks, g_array_unref);
}

static Slot first_of_chunk(Slot slot) {
    return (Slot){ slot_at(slot.start, (Duration){ slot.step.usec * CHUNK_SLOTS }).start, slot.step };
}

static uint8_t index_in_chunk(Slot slot) {
    return (uint8_t)(slot.start.usec / slot.step.usec % CHUNK_SLOTS);
}

/* Whether the chunk exists, and where it is or would go. Searches from the end, where the action is. */
static bool find_chunk(const Series *series, Slot first, size_t *index) {
    size_t i = series->chunks->len;

    while (i > 0 && slot_compare(series_chunk(series, i - 1)->first, first) >= 0)
        i--;
    *index = i;
    return i < series->chunks->len && slot_compare(series_chunk(series, i)->first, first) == 0;
}

/* The number of points in a slot, and where they are or would go. */
static size_t find_points(const Chunk *chunk, uint8_t slot, size_t *index) {
    size_t end = chunk->count;

    while (end > 0 && chunk->points[end - 1].slot > slot)
        end--;
    for (*index = end; *index > 0 && chunk->points[*index - 1].slot == slot;)
        --*index;
    return end - *index;
}

size_t series_get(const Series *series, Slot slot, const Point **ret) {
    size_t index = 0;

    *ret = NULL;
    if (!find_chunk(series, first_of_chunk(slot), &index))
        return 0;

    const Chunk *chunk = series_chunk(series, index);
    size_t count = find_points(chunk, index_in_chunk(slot), &index);
    *ret = chunk->points + index;
    return count;
}

/* Replaces `removed` points at `index` with room for `added`. */
static void splice(Series *series, Chunk *chunk, size_t index, size_t removed, size_t added) {
    size_t count = chunk->count - removed + added;

    if (chunk_capacity(count) > chunk_capacity(chunk->count))
        chunk->points = g_renew(Point, chunk->points, chunk_capacity(count));
    memmove(chunk->points + index + added, chunk->points + index + removed,
            (chunk->count - index - removed) * sizeof(Point));
    chunk->count = count;
    series->points = series->points - removed + added;
}

void series_put(Series *series, Slot slot, const Point *points, size_t count, Revision revision) {
    Chunk empty = { .first = first_of_chunk(slot) };
    size_t index = 0;

    if (!find_chunk(series, empty.first, &index))
        g_array_insert_val(series->chunks, index, empty);

    Chunk *chunk = series_chunk(series, index);
    size_t replaced = find_points(chunk, index_in_chunk(slot), &index);

    splice(series, chunk, index, replaced, count);
    for (size_t i = 0; i < count; i++) {
        chunk->points[index + i] = points[i];
        chunk->points[index + i].slot = index_in_chunk(slot);
    }
    chunk->changed = revision;
}

void series_adopt(Series *series, Chunk chunk) {
    size_t index = 0;

    find_chunk(series, chunk.first, &index);
    g_array_insert_val(series->chunks, index, chunk);
    series->points += chunk.count;
}

/* A chunk that only loses points is not marked as changed: the stored copy is trimmed again when loaded. */
bool series_trim(Series *series, WallTime cutoff, size_t most, GArray *gone) {
    size_t before = series->points;

    for (size_t i = 0; i < series->chunks->len;) {
        Chunk *chunk = series_chunk(series, i);
        size_t drop = series->points > most ? MIN(series->points - most, chunk->count) : 0;

        if (drop == 0 && chunk->first.start.usec >= cutoff.usec)
            break;
        while (drop < chunk->count && slot_end(chunk_slot(chunk, &chunk->points[drop])).usec <= cutoff.usec)
            drop++;
        if (drop > 0)
            splice(series, chunk, 0, drop, 0);
        if (chunk->count > 0) {
            i++;
            continue;
        }
        g_array_append_val(gone, chunk->first);
        g_array_remove_index(series->chunks, i);
    }
    return series->points != before;
}

/* Where one container's memory.high should stand, and when a hold begins and ends. Pure. */
#pragma once

#include "attune/wire/report.h"

typedef struct {
    unsigned cpus;
    uint64_t page_bytes;
    Duration timeout; /* of a hold */
} BrakeRules;

typedef struct {
    MonoTime at;
    bool allowed;
    uint64_t limit_bytes, current_bytes;
    uint64_t needed_bytes, usual_bytes; /* see forecast.h */
} BrakeInput;

/* All zeroes is not armed. */
typedef struct {
    uint64_t level_bytes; /* what memory.high should be; 0 for none */
    uint64_t limit_bytes; /* that the level was chosen under */
    bool held;
    MonoTime held_since;
    uint64_t spent_above_bytes; /* after a hold that no raise ended: no other until it is back below this */
} Brake;

typedef struct {
    Wire__Hold__End end; /* END_UNSPECIFIED if no hold has ended */
    Duration held;
} Release;

/* How far below a limit the brake must stand to hold a container for as long as a raise may take. */
uint64_t brake_gap(uint64_t limit_bytes, const BrakeRules *rules);

/* Whether the container is pressed against the brake by memory that it cannot give back. */
bool brake_bites(const Brake *brake, uint64_t current_bytes, uint64_t needed_bytes);

Release brake_update(Brake *brake, const BrakeRules *rules, const BrakeInput *input);

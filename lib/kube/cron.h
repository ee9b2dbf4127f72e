/* A CronJob's schedule. */
#pragma once

#include "attune/base/units.h"

/* The longest time between two runs; 0 if the schedule is NULL, makes no sense or never comes round. */
Duration cron_period(const char *schedule);

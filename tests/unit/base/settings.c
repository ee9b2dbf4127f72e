#include "tests/unit/harness.h"

#include "attune/base/settings.h"
#include "attune/base/units.h"

typedef struct {
    Duration wait;
    Amount cpu;
    bool once;
} Config;

static const Setting settings[] = {
    { "wait", setting_duration, offsetof(Config, wait), "5m", "TIME", "How long", 'w' },
    { "cpu", setting_cpu, offsetof(Config, cpu), NULL, "CPU", "How much" },
    { "once", setting_bool, offsetof(Config, once), NULL, NULL, "Whether" },
};

typedef struct {
    const char *name;
    const char *command;
    Config want;
    const char *error;
} Case;

static const Case cases[] = {
    { "defaults are parsed like input", "x", { { 5 * USEC_PER_MINUTE } } },
    { "a value follows a space or a sign", "x --wait 1s --cpu=250m --once", { { USEC_PER_SEC }, 250, true } },
    { "short flags take an attached value", "x -w2s --once=false", { { 2 * USEC_PER_SEC } } },
    { "an unknown flag is named", "x --wiat=1s", .error = "unknown flag --wiat" },
    { "a prefix is not a flag", "x --on", .error = "unknown flag --on" },
    { "a bad quantity names its flag", "x --cpu 12Qi", .error = "--cpu: \"12Qi\" has an unknown suffix" },
    { "a missing value is named", "x --cpu", .error = "--cpu: needs a value" },
    { "a stray argument is refused", "x now", .error = "unexpected argument \"now\"" },
};

static void check(void **state) {
    const Case *c = *state;
    const CommandLine line = { "x", "", settings, G_N_ELEMENTS(settings) };
    g_auto(GStrv) argv = g_strsplit(c->command, " ", -1);
    g_autoptr(GError) error = NULL;
    Config config = { 0 };

    assert_int_equal(settings_parse(&line, (int)g_strv_length(argv), argv, &config, NULL, &error), !c->error);
    if (c->error) {
        assert_error_says(error, c->error);
        return;
    }
    assert_int_equal(config.wait.usec, c->want.wait.usec);
    assert_int_equal(config.cpu, c->want.cpu);
    assert_int_equal(config.once, c->want.once);
}

int main(void) {
    return RUN_ROWS(cases, check);
}

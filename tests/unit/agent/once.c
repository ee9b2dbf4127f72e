#include "agent/once.h"
#include "attune/base/json.h"
#include "tests/unit/agent/folder.h"

#define MISSING (-1)

typedef struct {
    const char *name, *cpu_stat, *memory_current, *memory_stat;
    int64_t cpu_usec, working_set;
} FilesCase;

static const FilesCase files_cases[] = {
    { "plain", "usage_usec 45\nuser_usec 1\n", "1000\n", "anon 1\ninactive_file 300\n", 45, 700 },
    { "keys in any order, among lookalikes", "core_usage_usec 9\nusage_usec_x 8\nusage_usec 45", "1000",
      "total_inactive_file 1\ninactive_file 300\nactive_file 2\n", 45, 700 },
    { "more cache than memory reads as zero", "usage_usec 0\n", "4096\n", "inactive_file 8192\n", 0, 0 },
    { "files that are absent", NULL, NULL, NULL, MISSING, MISSING },
    { "no inactive_file", "usage_usec 45\n", "1000\n", "anon 1\n", 45, MISSING },
    { "not numbers", "usage_usec -1\n", "12x\n", "inactive_file 0\n", MISSING, MISSING },
    { "too large", "usage_usec 99999999999999999999\n", "", "inactive_file 0\n", MISSING, MISSING },
};

static void write_container(const Folder *folder, const char *path, const FilesCase *c) {
    folder_mkdir(folder, path);
    if (!c->cpu_stat)
        return;
    folder_write(folder, path, "cpu.stat", c->cpu_stat);
    folder_write(folder, path, "memory.current", c->memory_current);
    folder_write(folder, path, "memory.stat", c->memory_stat);
}

static char *sample(const Folder *folder, OutputFormat format) {
    Root root;

    assert_true(root_inspect(folder, &root, NULL));
    return sample_once(&root, format, NULL);
}

static void assert_figure(const json_t *row, const char *key, int64_t want) {
    if (want == MISSING)
        assert_true(json_is_null(json_object_get(row, key)));
    else
        assert_int_equal(json_int_at(row, key, MISSING), want);
}

static void check_files(void **state) {
    const FilesCase *c = *state;
    g_autoptr(Folder) folder = folder_new();

    write_container(folder, POD "/" ID_A, c);
    write_container(folder, POD "/" ID_B, &files_cases[0]);

    g_autofree char *text = sample(folder, OUTPUT_JSON);
    json_auto_t *rows = json_loads(text, 0, NULL);
    assert_int_equal(json_array_size(rows), 2);
    assert_string_equal(json_string_at(json_array_get(rows, 0), "container_id"), ID_A);
    assert_string_equal(json_string_at(json_array_get(rows, 0), "pod_uid"), UID);
    assert_figure(json_array_get(rows, 0), "cpu_usage_usec", c->cpu_usec);
    assert_figure(json_array_get(rows, 0), "memory_working_set_bytes", c->working_set);
    assert_figure(json_array_get(rows, 1), "memory_working_set_bytes", 700);
}

typedef struct {
    const char *name, *directory, *file, *text, *complaint;
} RootCase;

static const RootCase root_cases[] = {
    { "cgroup v1", "memory", "memory.limit_in_bytes", "1", "cgroup v1" },
    { "hybrid", "unified", "cgroup.controllers", "", "cgroup v1 or hybrid" },
    { "the v2 tree of a hybrid host", "", "cgroup.controllers", "cpuset memory\n", "no cpu controller" },
    { "memory controller off", "", "cgroup.controllers", "cpu io\n", "no memory controller" },
};

static void check_root(void **state) {
    const RootCase *c = *state;
    g_autoptr(Folder) folder = folder_new();
    g_autoptr(GError) error = NULL;
    Root root;

    folder_write(folder, c->directory, c->file, c->text);
    assert_false(root_inspect(folder, &root, &error));
    assert_true(error_is(error, ERROR_UNSUPPORTED));
    assert_error_says(error, c->complaint);
}

static void a_sandboxed_pod_gives_no_figures(G_GNUC_UNUSED void **state) {
    g_autoptr(Folder) folder = folder_new();

    write_container(folder, POD, &files_cases[0]);
    write_container(folder, POD "/kata_" ID_A, &files_cases[0]);

    g_autofree char *text = sample(folder, OUTPUT_JSON);
    assert_string_equal(text, "[]\n");
}

static void the_table_is_for_people(G_GNUC_UNUSED void **state) {
    g_autoptr(Folder) folder = folder_new();

    write_container(folder, POD "/" ID_A,
                    &(FilesCase){ "", "usage_usec 1500000", "3145728", "inactive_file 0" });

    g_autofree char *text = sample(folder, OUTPUT_TABLE);
    assert_contains(text, UID "  aaaaaaaaaaaa            1.5s         3.0Mi\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sandboxed_pod_gives_no_figures),
        cmocka_unit_test(the_table_is_for_people),
    };

    return RUN_ROWS(files_cases, check_files) + RUN_ROWS(root_cases, check_root) +
           cmocka_run_group_tests(tests, NULL, NULL);
}

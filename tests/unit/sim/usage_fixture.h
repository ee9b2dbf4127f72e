/* A pod ten minutes old on a node an hour old, for the tests of usage and its expressions. */
#pragma once

#include "attune/base/yaml.h"
#include "sim/expr/expr.h"

#define FIXTURE_NOW ((WallTime){ 1767226200 * USEC_PER_SEC }) /* 2026-01-01T00:10:00Z */

static inline json_t *fixture_object(const char *yaml) {
    g_autoptr(GError) error = NULL;
    json_auto_t *documents = yaml_parse("fixture", yaml, strlen(yaml), &error);

    if (!documents)
        g_error("%s", error->message);
    return json_incref(json_array_get(documents, 0));
}

static inline json_t *fixture_pod(void) {
    return fixture_object("metadata:\n"
                          "  name: web-0\n"
                          "  creationTimestamp: 2026-01-01T00:00:00Z\n"
                          "  labels: {app: web}\n"
                          "  annotations: {kwok.x-k8s.io/usage-cpu: 250m, cpu_usage: 301m, blank: ''}\n"
                          "spec:\n"
                          "  containers:\n"
                          "  - name: app\n"
                          "    ports: [{containerPort: 80}]\n"
                          "    resources: {requests: {cpu: 200m, memory: 256Mi}, limits: {cpu: 500m}}\n"
                          "  - name: side\n"
                          "  initContainers:\n"
                          "  - {name: proxy, restartPolicy: Always, resources: {requests: {cpu: 30m}}}\n");
}

static inline json_t *fixture_node(void) {
    return fixture_object("metadata: {name: n1, creationTimestamp: 2025-12-31T23:10:00Z}\n"
                          "status: {allocatable: {cpu: 8, memory: 32Gi}}\n");
}

static inline const json_t *fixture_fetch(ExprVariable variable, void *trees) {
    return ((json_t **)trees)[variable];
}

/* Compiles and evaluates for the pod's container of that index, with a fixed seed. */
static inline bool fixture_evaluate(const char *text, size_t container, double *ret, GError **error) {
    static json_t *trees[EXPR_VARIABLE_COUNT];
    g_autoptr(Expr) expr = expr_compile(text, error);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    if (!trees[EXPR_POD]) {
        trees[EXPR_POD] = fixture_pod();
        trees[EXPR_NODE] = fixture_node();
    }
    trees[EXPR_CONTAINER] = json_array_get(json_at(trees[EXPR_POD], "spec.containers"), container);
    return expr && expr_evaluate(expr, &(ExprScope){ fixture_fetch, trees, FIXTURE_NOW, random }, ret, error);
}

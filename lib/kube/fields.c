#include "lib/kube/fields.h"

bool text_at_is(const json_t *root, const char *path, const char *text) {
    return g_strcmp0(json_string_at(root, path), text) == 0;
}

Amount amount_of(const json_t *quantity, Resource resource) {
    Amount amount = 0;

    if (quantity && !json_is_null(quantity) && !json_to_amount(quantity, resource, &amount, NULL))
        return AMOUNT_HUGE;
    return MIN(amount, AMOUNT_HUGE);
}

Amount amount_in(const json_t *list, Resource resource) {
    return amount_of(json_object_get(list, resource_name(resource)), resource);
}

Sizes sizes_of(const json_t *resources) {
    Sizes sizes = { 0 };

    FOR_EACH_RESOURCE (r) {
        sizes.of[r].request = amount_in(json_at(resources, "requests"), r);
        sizes.of[r].limit = amount_in(json_at(resources, "limits"), r);
    }
    return sizes;
}

bool limit_is_zero(const json_t *resources, Resource resource) {
    const json_t *limit = json_object_get(json_at(resources, "limits"), resource_name(resource));

    return limit && !json_is_null(limit) && amount_of(limit, resource) == 0;
}

json_t *find_element(const json_t *array, const char *key, const char *value) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (text_at_is(json_array_get(array, i), key, value))
            return json_array_get(array, i);
    }
    return NULL;
}

bool condition_is_true(const json_t *object, const char *type) {
    return text_at_is(find_element(json_at(object, "status.conditions"), "type", type), "status", "True");
}

bool is_sidecar(const json_t *init_container) {
    return text_at_is(init_container, "restartPolicy", "Always");
}

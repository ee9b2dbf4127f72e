#include "agent/rescuer.h"

#include "agent/meminfo.h"
#include "attune/base/log.h"

#include <unistd.h>

#define ASK_INTERVAL MILLISECONDS(900)
/* The warden starts beside the agent, and may be the slower. */
#define WARDEN_GRACE SECONDS(30)

struct Rescuer {
    Uplink *uplink;
    Post post;
    GPtrArray *lookouts;
    Timer *round_timer, *expiry_timer;
    Duration permit_life;
    GHashTable *permits; /* container id -> Permit */
    MonoTime asked_at, started_at;

    bool has_ledger_role; /* no other agent is braking on this node */
    bool guarded;         /* and a warden was alive at the last round */
    bool stopping, told_of_layout, told_of_warden;
};

static MonoTime now(const Rescuer *rescuer) {
    return clock_mono(rescuer->post.clock);
}

static bool may_brake(void *data) {
    const Rescuer *rescuer = data;

    return rescuer->has_ledger_role && !rescuer->stopping &&
           ledger_is_alive(rescuer->post.ledger, ROLE_WARDEN);
}

static unsigned count(const Rescuer *rescuer, bool (*holds)(const Lookout *)) {
    unsigned total = 0;

    for (guint i = 0; i < rescuer->lookouts->len; i++)
        total += holds(rescuer->lookouts->pdata[i]);
    return total;
}

static Permit permit_for(Rescuer *rescuer, const Lookout *lookout) {
    Permit permit = GPOINTER_TO_INT(g_hash_table_lookup(rescuer->permits, lookout_container_id(lookout)));

    if (permit != PERMIT_BRAKE || !rescuer->guarded)
        return MIN(permit, PERMIT_RAISE);
    if (layout_is_systemd_containerd(lookout_path(lookout)))
        return PERMIT_BRAKE;
    if (!rescuer->told_of_layout)
        log_warning("%s and its like get no brake: that needs containerd and the systemd cgroup driver",
                    lookout_path(lookout));
    rescuer->told_of_layout = true;
    return PERMIT_RAISE;
}

static void hand_out_permits(Rescuer *rescuer) {
    bool was_armed = count(rescuer, lookout_is_armed) > 0;

    for (guint i = 0; i < rescuer->lookouts->len; i++)
        lookout_set_permit(rescuer->lookouts->pdata[i], permit_for(rescuer, rescuer->lookouts->pdata[i]));
    /* The aggregator is the last resort, so it should know at once that there is something to clear. */
    if (!was_armed && count(rescuer, lookout_is_armed) > 0)
        uplink_ask(rescuer->uplink);
}

static void on_reply(void *data, const Wire__Reply *reply) {
    Rescuer *rescuer = data;

    g_hash_table_remove_all(rescuer->permits);
    if (reply && !rescuer->stopping) {
        for (size_t i = 0; i < reply->n_permits; i++)
            g_hash_table_insert(rescuer->permits, g_strdup(reply->permits[i]->container_id),
                                GINT_TO_POINTER(reply->permits[i]->brake ? PERMIT_BRAKE : PERMIT_RAISE));
        rescuer->post.raise_time = (Duration){ (int64_t)reply->raise_usec };
        timer_set(rescuer->expiry_timer, rescuer->permit_life);
    }
    hand_out_permits(rescuer);
}

static void on_permits_expired(void *data) {
    on_reply(data, NULL);
}

static NodeState describe(void *data) {
    return (NodeState){ node_available_bytes(), may_brake(data), count(data, lookout_is_armed) };
}

static void on_event(void *data, const Wire__Event *event) {
    Rescuer *rescuer = data;

    if (event->kind == WIRE__EVENT__KIND__RUNNING_OUT) {
        uplink_send_urgent(rescuer->uplink, event);
        return;
    }

    g_autoptr(Draft) draft = draft_new((Duration){ 0 });
    draft_add_event(draft, event);
    uplink_send(rescuer->uplink, draft);
}

static void release_leftovers(Ledger *ledger) {
    g_autoptr(GError) error = NULL;

    if (!ledger_release_all(ledger, &error))
        log_warning("cannot release what an earlier agent left: %s", error->message);
}

static void keep_pulse(Rescuer *rescuer) {
    bool had_role = rescuer->has_ledger_role, was_guarded = rescuer->guarded;

    rescuer->has_ledger_role = ledger_beat(rescuer->post.ledger, ROLE_AGENT);
    if (rescuer->has_ledger_role && !had_role)
        release_leftovers(rescuer->post.ledger);

    rescuer->guarded = may_brake(rescuer);
    if (rescuer->guarded) {
        rescuer->told_of_warden = false;
    } else if (!rescuer->told_of_warden &&
               (was_guarded || mono_between(rescuer->started_at, now(rescuer)).usec >= WARDEN_GRACE.usec)) {
        log_warning("arming no brakes: %s", rescuer->has_ledger_role
                                                ? "no attune-agent --brake-warden is alive"
                                                : "another agent has this node's");
        rescuer->told_of_warden = true;
    }
    if (rescuer->guarded && !was_guarded)
        log_info("a warden is alive: brakes may be armed");
    if (rescuer->guarded != was_guarded)
        hand_out_permits(rescuer);
}

static void on_round_due(void *data) {
    Rescuer *rescuer = data;

    if (rescuer->post.ledger)
        keep_pulse(rescuer);
    if (mono_between(rescuer->asked_at, now(rescuer)).usec >= ASK_INTERVAL.usec &&
        count(rescuer, lookout_awaits_permit) > 0) {
        rescuer->asked_at = now(rescuer);
        uplink_ask(rescuer->uplink);
    }
    timer_set(rescuer->round_timer, PULSE_INTERVAL);
}

/* An agent that does not brake may follow one that did. */
static void clear_up(const char *folder, const char *cgroup_root) {
    g_autoptr(Ledger) ledger =
        access(folder, W_OK) == 0 ? ledger_open(folder, cgroup_root, clock_system(), NULL) : NULL;

    if (ledger && ledger_beat(ledger, ROLE_AGENT))
        release_leftovers(ledger);
}

static void free_lookout(void *lookout) {
    lookout_free(lookout);
}

Rescuer *rescuer_new(sd_event *loop, Uplink *uplink, const RescueOptions *options, const char *cgroup_root,
                     Duration report_interval, GError **error) {
    const Clock *clock = clock_system();
    Ledger *ledger = NULL;

    if (!options->brake)
        clear_up(options->brake_folder, cgroup_root);
    else if (!(ledger = ledger_open(options->brake_folder, cgroup_root, clock, error)))
        return NULL;

    Rescuer *rescuer = g_new(Rescuer, 1);
    BrakeRules rules = { (unsigned)sysconf(_SC_NPROCESSORS_ONLN), (uint64_t)getpagesize(),
                         options->brake_timeout };
    *rescuer = (Rescuer){
        .uplink = uplink,
        .post = { clock, cgroup_root, rules, ledger, .may_brake = may_brake, .emit = on_event,
                  .data = rescuer },
        .lookouts = g_ptr_array_new_with_free_func(free_lookout),
        .round_timer = timer_new(loop, "rescue", on_round_due, rescuer),
        .expiry_timer = timer_new(loop, "permits", on_permits_expired, rescuer),
        .permit_life = { report_interval.usec * 5 / 2 },
        .permits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .started_at = clock_mono(clock),
    };
    uplink_set_hooks(uplink, &(UplinkHooks){ describe, on_reply, rescuer });
    on_round_due(rescuer);
    return rescuer;
}

void rescuer_free(Rescuer *rescuer) {
    if (!rescuer)
        return;
    uplink_set_hooks(rescuer->uplink, NULL);
    g_ptr_array_unref(rescuer->lookouts);
    g_hash_table_unref(rescuer->permits);
    timer_free(rescuer->round_timer);
    timer_free(rescuer->expiry_timer);
    ledger_free(rescuer->post.ledger);
    g_free(rescuer);
}

Lookout *rescuer_follow(Rescuer *rescuer, Cgroup *cgroup, const char *path) {
    Lookout *lookout = lookout_new(&rescuer->post, cgroup, path);

    g_ptr_array_add(rescuer->lookouts, lookout);
    return lookout;
}

void rescuer_forget(Rescuer *rescuer, Lookout *lookout) {
    lookout_end(lookout);
    g_ptr_array_remove_fast(rescuer->lookouts, lookout);
}

void rescuer_stop(Rescuer *rescuer) {
    rescuer->stopping = true;
    on_reply(rescuer, NULL);
}

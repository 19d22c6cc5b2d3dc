#include "overrule.h"

#include "threadtop/report/describe.h"

#include <string.h>

/* A glob that matches only this name, such as Go's "main.(*Pool).Get". */
static const char *glob_of(const char *name, struct arena *arena)
{
    char *glob = arena_zeroed(arena, 2 * strlen(name) + 1), *end = glob;
    for (; *name; name++) {
        if (strchr("*?[\\", *name))
            *end++ = '\\';
        *end++ = *name;
    }
    return glob;
}

static const char *say_added(struct ui *ui, const struct user_rule *rule)
{
    return arena_printf(&ui->rule_text, "Now %s. To keep that: %s",
                        describe_idleness(rule->idleness),
                        describe_user_rule(rule, &ui->rule_text));
}

/* Returns what to tell the user. */
static const char *change_rules(struct ui *ui, const struct wait_row *wait)
{
    user_rule_list *rules = ui->options.user_rules;
    if (!wait->site.user_rule) {
        struct user_rule rule = {
            .glob = glob_of(frame_name(call_site_known_by(&wait->site), &ui->rule_text),
                            &ui->rule_text),
            .idleness = wait_row_is_idle(wait) ? IDLENESS_HELD_UP : IDLENESS_IDLE};
        ui->unclear_glob = wait->idleness == IDLENESS_UNCLEAR ? rule.glob : NULL;
        VEC_PUSH(*rules, rule);
        return say_added(ui, &rule);
    }
    size_t index = (size_t)(wait->site.user_rule - rules->at);
    struct user_rule *rule = &rules->at[index];
    if (rule->glob == ui->unclear_glob && rule->idleness == IDLENESS_IDLE) {
        rule->idleness = IDLENESS_HELD_UP;
        return say_added(ui, rule);
    }
    const char *message =
        arena_printf(&ui->rule_text, "Dropped %s", describe_user_rule(rule, &ui->rule_text));
    rules->len--;
    memmove(rule, rule + 1, (rules->len - index) * sizeof *rule);
    return message;
}

static void replace_key(struct screen *screen, uint64_t old, uint64_t key)
{
    if (screen->position.selected == old)
        screen->position.selected = key;
    if (screen->subject == old)
        screen->subject = key;
}

/* A row's key depends on its rule, so the screens must be pointed at the row that has its time. */
static void follow(struct ui *ui, const struct wait_row *old)
{
    const struct wait_row *found = NULL;
    VEC_EACH (time, ui->summary->site_times)
        if (time->wait->wait_key == old->wait_key && time->site.key == old->site.key &&
            (!found || time->site.stack == old->site.stack))
            found = time->wait;
    if (!found)
        return;
    ARRAY_EACH (screen, ui->tabs)
        replace_key(screen, old->key, found->key);
    ARRAY_EACH (screen, ui->details)
        replace_key(screen, old->key, found->key);
}

void overrule(struct ui *ui, const struct wait_row *wait)
{
    if (!ui->options.user_rules)
        return;
    if (!wait->site.user_rule && !call_site_known_by(&wait->site)) {
        ui->message = wait->site.stack
                          ? "x applies to a function, and this wait is only in library code"
                          : "x applies to a function, and this wait has no stack to name one";
        return;
    }
    const struct wait_row old = *wait;
    ui->message = change_rules(ui, wait);
    /* Building on the old summary would keep its order of findings in near ties. */
    summary_free(ui->summary);
    ui->summary = NULL;
    ui_summarize(ui);
    follow(ui, &old);
}

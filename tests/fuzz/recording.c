/* The reader of recordings, and all that is made from what it lets through. */
#include "threadtop/analysis/classify.h"
#include "threadtop/base/text.h"
#include "threadtop/record/playback.h"
#include "threadtop/report/stacks.h"
#include "threadtop/report/trace.h"
#include "threadtop/ui/ui.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    text_init();
    return 0;
}

static void show(FILE *sink, struct history *history)
{
    struct listing listing = {80, .order = table_first_order(&thread_table)};
    struct summary *summary = summary_new(history, (struct range){0, history_now(history)}, NULL);
    VEC_EACH (row, summary->threads)
        ARRAY_EACH (share, row->shares)
            assert(*share >= 0 && *share <= 1 + 1e-9);
    report_text(sink, history, summary, &listing);
    report_json(sink, history, summary, &listing, true);
    stacks_write_folded(sink, summary);
    summary_free(summary);

    struct ui *ui = ui_new(history, &(struct ui_options){listing, SECOND, .whole_recording = true});
    for (const char *key = "\n2\n3\n4\n5,6"; *key; key++) {
        ui_compose(ui, 80, 24);
        ui_input(ui, (struct input){*key});
    }
    ui_free(ui);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *sink = fopen("/dev/null", "we");
    struct playback *playback = playback_new(size % 2 ? 0 : SLOT);
    struct history *history = history_new(size % 3, classifier_new(NULL));
    struct tracer *tracer = tracer_new(sink, history);
    history_observe(history, tracer_add_stretch, tracer);
    bool fed = false;
    const char *end = (const char *)data + size;
    for (const char *line = (const char *)data, *next; line < end; line = next + 1) {
        next = memchr(line, '\n', (size_t)(end - line));
        if (!next)
            break;
        enum line_result result =
            playback_line(playback, line, (size_t)(next - line), &(struct error){0});
        if (result == LINE_BAD)
            break;
        if (result == LINE_SAMPLE) {
            history_feed(history, playback_sample(playback));
            tracer_step(tracer, playback_sample(playback));
            fed = true;
        }
    }
    history_end_observing(history);
    tracer_free(tracer);
    if (fed)
        show(sink, history);
    history_free(history);
    playback_free(playback);
    fclose(sink);
    return 0;
}

#include "threadtop/record/writer.h"

#include "threadtop/record/fields.h"

#include <errno.h>
#include <zlib.h>

struct writer {
    gzFile file;
    int failure;
    nanos flush_interval, flushed_at;
    struct coder coder;

    struct sample sample;
    struct lock_reading lock;
    struct states processes, threads;
    struct indexes frames, stacks;
    VEC(char) text;
};

static void check(struct writer *writer, bool good)
{
    if (!good && !writer->failure)
        writer->failure = errno ? errno : EIO;
}

static void put_line(struct writer *writer, json_t *line)
{
    char *text = VEC_RESERVE(writer->text, MAX_LINE);
    size_t len = json_dumpb(line, text, MAX_LINE - 1, JSON_COMPACT | JSON_ENSURE_ASCII);
    json_decref(line);
    errno = EOVERFLOW; /* no path or name is that long */
    check(writer, len < MAX_LINE);
    if (writer->failure)
        return;
    text[len++] = '\n';
    check(writer, gzwrite(writer->file, text, (unsigned)len) > 0);
}

static void put_entry(struct writer *writer, const struct kind *kind, void *state,
                      const void *entry)
{
    put_line(writer, fields_encode(kind, &writer->coder, state, entry));
}

static json_int_t number_of_frame(struct writer *writer, const struct frame *frame)
{
    size_t known = writer->frames.map.len;
    size_t index = indexes_find(&writer->frames, frame->key, known);
    if (index == known) {
        struct frame state = {0}, numbered = *frame;
        numbered.key = index + 1;
        put_entry(writer, &frame_kind, &state, &numbered);
        fields_clear(&frame_kind, &state);
    }
    return (json_int_t)index + 1;
}

static json_int_t number_of_stack(void *context, const struct stack *stack)
{
    struct writer *writer = context;
    size_t known = writer->stacks.map.len;
    size_t index = indexes_find(&writer->stacks, stack->key, known);
    if (index == known) {
        json_t *frames = json_array();
        for (size_t i = 0; i < stack->depth; i++)
            json_array_append_new(frames, json_integer(number_of_frame(writer, stack->frames[i])));
        put_line(writer, json_pack("{sI so sb}", "new_stack", (json_int_t)index + 1, "frames",
                                   frames, "cut", stack->cut));
    }
    return (json_int_t)index + 1;
}

struct writer *writer_new(int fd, nanos flush_interval)
{
    struct writer *writer = NEW(struct writer);
    *writer = (struct writer){.file = gzdopen(fd, "wb"),
                              .flush_interval = flush_interval,
                              .flushed_at = -flush_interval,
                              .coder = {number_of_stack, NULL, writer}};
    if (!writer->file)
        abort();
    put_line(writer,
             json_pack("{ss si}", "format", RECORDING_FORMAT, "version", RECORDING_VERSION));
    return writer;
}

static void put_process(struct writer *writer, const struct process_sample *process,
                        bool last_figures)
{
    struct process_sample *state =
        states_get(&writer->processes, &process_kind, process->pid, sizeof *state);
    json_t *line = fields_encode(&process_kind, &writer->coder, state, process);
    /* A process that has no line is as it was. */
    if (json_object_size(line) > 1 || process->event != EVENT_CHANGED || last_figures)
        put_line(writer, line);
    else
        json_decref(line);
    state->event = EVENT_CHANGED;
    if (process->event == EVENT_GONE)
        states_forget(&writer->processes, process->pid);
}

static void put_thread(struct writer *writer, const struct thread_sample *thread)
{
    struct thread_sample *state =
        states_get(&writer->threads, &thread_kind, thread->tid, sizeof *state);
    struct thread_sample entry = thread->event == EVENT_GONE ? *state : *thread;
    entry.tid = thread->tid;
    entry.event = thread->event;
    /* A call's arguments are the target's own business. */
    entry.call.args[0] = call_is_multiplexed(&entry.call) ? (uint32_t)entry.call.args[0] : 0;
    if (entry.call.status != CALL_INSIDE) {
        entry.call.abi = state->call.abi;
        entry.call.number = state->call.number;
    }
    put_entry(writer, &thread_kind, state, &entry);
    state->event = EVENT_CHANGED;
    if (thread->event == EVENT_GONE)
        states_forget(&writer->threads, thread->tid);
}

int writer_add(struct writer *writer, const struct sample *sample)
{
    VEC_EACH (process, sample->processes)
        put_process(writer, process,
                    process + 1 < sample->processes.at + sample->processes.len &&
                        process[1].pid == process->pid);
    VEC_EACH (note, sample->notes) {
        struct late_note state = {0};
        put_entry(writer, &note_kind, &state, note);
        fields_clear(&note_kind, &state);
    }
    VEC_EACH (lock, sample->locks)
        put_entry(writer, &lock_kind, &writer->lock, lock);
    VEC_EACH (hit, sample->hits)
        put_entry(writer, &hit_kind, &(struct hit){0}, hit);
    VEC_EACH (thread, sample->threads)
        put_thread(writer, thread);
    VEC_EACH (process, sample->processes)
        if (process->event == EVENT_GONE)
            states_forget_threads(&writer->threads, process->pid);
    writer->sample.machine = (struct machine_sample){0};
    put_entry(writer, &sample_kind, &writer->sample, sample);

    /* The next sample may be a period away, or half as much again. */
    if (!writer->failure &&
        sample->time + sample->period - writer->flushed_at >= writer->flush_interval) {
        writer->flushed_at = sample->time;
        check(writer, gzflush(writer->file, Z_SYNC_FLUSH) == Z_OK);
    }
    return writer->failure;
}

int writer_close(struct writer *writer)
{
    put_line(writer, json_pack("{sb}", "end", true));
    check(writer, gzclose(writer->file) == Z_OK);
    int failure = writer->failure;
    states_free(&writer->processes);
    states_free(&writer->threads);
    indexes_free(&writer->frames);
    indexes_free(&writer->stacks);
    VEC_FREE(writer->text);
    free(writer);
    return failure;
}

#include "threadtop/record/writer.h"

#include "checksum.h"
#include "line_kinds.h"

#include <stdio.h>
#include <zlib.h>

enum { MEMORY_LEVEL = 8 }; /* zlib's default */

struct writer {
    void (*emit)(void *context, const void *data, size_t len);
    void *context;
    z_stream zlib;
    gz_header header;
    uLong crc; /* of all the text so far */
    bool failed;
    nanos flush_interval, flushed_at;
    struct coder coder;

    struct sample sample;
    struct relation relation;
    struct states processes, threads;
    struct indexes frames, stacks;
    VEC(char) text;
};

static void compress_text(struct writer *writer, const char *text, size_t len, int flush)
{
    z_stream *zlib = &writer->zlib;
    writer->crc = crc32_z(writer->crc, (const Bytef *)text, len);
    zlib->next_in = (Bytef *)text;
    zlib->avail_in = (uInt)len;
    do {
        Bytef compressed[16 * 1024];
        zlib->next_out = compressed;
        zlib->avail_out = sizeof compressed;
        deflate(zlib, flush);
        if (zlib->avail_out < sizeof compressed)
            writer->emit(writer->context, compressed, sizeof compressed - zlib->avail_out);
    } while (!zlib->avail_out);
}

/* Takes over the line. Returns the length of its text, or 0 if the writer has failed. */
static size_t format_line(struct writer *writer, json_t *line)
{
    char *text = VEC_RESERVE(writer->text, MAX_LINE);
    size_t len = json_dumpb(line, text, MAX_LINE - 1, JSON_COMPACT | JSON_ENSURE_ASCII);
    json_decref(line);
    writer->failed |= !len || len >= MAX_LINE; /* no path or name is that long */
    return writer->failed ? 0 : len;
}

static void put_line(struct writer *writer, json_t *line)
{
    size_t len = format_line(writer, line);
    if (!len)
        return;
    writer->text.at[len] = '\n';
    compress_text(writer, writer->text.at, len + 1, Z_NO_FLUSH);
}

static void put_line_and_flush(struct writer *writer, json_t *line)
{
    size_t len = format_line(writer, line);
    if (!len)
        return;
    compress_text(writer, writer->text.at, len - 1, Z_NO_FLUSH); /* all but the closing brace */
    char checksum[CHECKSUM_LEN + 1];
    snprintf(checksum, sizeof checksum, CHECKSUM_FORMAT, writer->crc);
    compress_text(writer, checksum, CHECKSUM_LEN, Z_SYNC_FLUSH);
}

static void put_entry(struct writer *writer, const struct line_kind *kind, void *state,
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
        put_entry(writer, &frame_lines, &state, &numbered);
        fields_clear(&frame_lines, &state);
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

struct writer *writer_new(void (*emit)(void *context, const void *data, size_t len), void *context,
                          nanos flush_interval, const struct recording_origin *origin)
{
    struct writer *writer = NEW(struct writer);
    *writer = (struct writer){
        .emit = emit,
        .context = context,
        .header = {.comment = (Bytef *)CHECKSUM_COMMENT},
        .flush_interval = flush_interval,
        .flushed_at = -flush_interval,
        .coder = {.number_of = number_of_stack, .context = writer, .version = RECORDING_VERSION}};
    if (deflateInit2(&writer->zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        abort();
    deflateSetHeader(&writer->zlib, &writer->header);
    put_line(writer, json_pack("{ss si so so so so}", "format", RECORDING_FORMAT, "version",
                               RECORDING_VERSION, "host", json_text(origin->host), "kernel",
                               json_text(origin->kernel), "machine", json_text(origin->machine),
                               "threadtop", json_text(origin->version)));
    return writer;
}

static void put_process(struct writer *writer, const struct process_sample *process,
                        bool last_figures)
{
    struct process_sample *state =
        states_get(&writer->processes, &process_lines, process->pid, sizeof *state);
    json_t *line = fields_encode(&process_lines, &writer->coder, state, process);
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
        states_get(&writer->threads, &thread_lines, thread->tid, sizeof *state);
    struct thread_sample entry = thread->event == EVENT_GONE ? *state : *thread;
    entry.tid = thread->tid;
    entry.event = thread->event;
    /* A call's arguments are the target's private data, and are not recorded. */
    entry.call.args[0] = call_is_multiplexed(&entry.call) ? (uint32_t)entry.call.args[0] : 0;
    if (entry.call.status != CALL_INSIDE) {
        entry.call.abi = state->call.abi;
        entry.call.number = state->call.number;
    }
    put_entry(writer, &thread_lines, state, &entry);
    state->event = EVENT_CHANGED;
    if (thread->event == EVENT_GONE)
        states_forget(&writer->threads, thread->tid);
}

static void put_demand(struct writer *writer, const struct sample *sample)
{
    VEC_EACH (pid, sample->sockets_read)
        put_entry(writer, &sockets_lines, &(struct demand_sample){0},
                  &(struct demand_sample){.pid = *pid});
    VEC_EACH (demand, sample->demand) {
        struct demand_sample state = {0};
        put_entry(writer, &demand_lines, &state, demand);
        fields_clear(&demand_lines, &state);
    }
}

static void put_runtimes(struct writer *writer, const struct sample *sample)
{
    VEC_EACH (name, sample->thread_names) {
        struct thread_name state = {0};
        put_entry(writer, &thread_name_lines, &state, name);
        fields_clear(&thread_name_lines, &state);
    }
    VEC_EACH (runtime, sample->runtimes)
        put_entry(writer, &runtime_lines, &(struct runtime_sample){0}, runtime);
    VEC_EACH (group, sample->goroutines) {
        struct goroutine_group state = {0};
        put_entry(writer, &goroutine_lines, &state, group);
        fields_clear(&goroutine_lines, &state);
    }
}

bool writer_add(struct writer *writer, const struct sample *sample)
{
    VEC_EACH (process, sample->processes)
        put_process(writer, process,
                    process + 1 < sample->processes.at + sample->processes.len &&
                        process[1].pid == process->pid);
    VEC_EACH (detail, sample->late_details) {
        struct late_detail state = {0};
        put_entry(writer, &detail_lines, &state, detail);
        fields_clear(&detail_lines, &state);
    }
    VEC_EACH (relation, sample->relations)
        put_entry(writer, &relation_lines, &writer->relation, relation);
    VEC_EACH (cpu_sample, sample->cpu_samples)
        put_entry(writer, &cpu_sample_lines, &(struct cpu_sample){0}, cpu_sample);
    VEC_EACH (wake, sample->wakes) {
        struct wake_sample state = {0};
        put_entry(writer, &wake_lines, &state, wake);
        fields_clear(&wake_lines, &state);
    }
    put_demand(writer, sample);
    put_runtimes(writer, sample);
    VEC_EACH (thread, sample->threads)
        put_thread(writer, thread);
    VEC_EACH (process, sample->processes)
        if (process->event == EVENT_GONE)
            states_forget_threads(&writer->threads, process->pid);
    writer->sample.machine = (struct machine_sample){0};
    json_t *line = fields_encode(&sample_lines, &writer->coder, &writer->sample, sample);

    /* The next sample may be a period away, or half as much again. */
    if (sample->time + sample->period - writer->flushed_at >= writer->flush_interval) {
        writer->flushed_at = sample->time;
        put_line_and_flush(writer, line);
    } else {
        put_line(writer, line);
    }
    return !writer->failed;
}

void writer_close(struct writer *writer, bool complete)
{
    if (complete)
        put_line_and_flush(writer, json_pack("{sb}", "end", true));
    compress_text(writer, "", 0, Z_FINISH);
    deflateEnd(&writer->zlib);
    states_free(&writer->processes);
    states_free(&writer->threads);
    indexes_free(&writer->frames);
    indexes_free(&writer->stacks);
    VEC_FREE(writer->text);
    free(writer);
}

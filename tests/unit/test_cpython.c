/* The CPython reader, on a made-up process. */
#include "unit.h"

#include "cpython_image.h"
#include "runtime/readers/cpython/line_table.h"
#include "runtime/readers/cpython/objects.h"
#include "threadtop/runtime/rules/python.h"

#define EACH_VERSION(minor) for (int minor = PY_OLDEST_MINOR; (minor) <= PY_NEWEST_MINOR; (minor)++)
#define STACK(image, ...) image_native_stack(image, (const char *const[]){__VA_ARGS__, NULL})
#define LOOP "python3!_PyEval_EvalFrameDefault"

struct attached {
    struct image *image;
    void *reader;
    struct thread_reading reading;
};

static struct attached attach_to(int minor)
{
    struct attached python = {.image = image_new(minor)};
    assert_int_equal(cpython_ops.language->attach(&python.image->host, &python.reader), ATTACH_OK);
    return python;
}

static void detach_from(struct attached *python)
{
    cpython_ops.language->detach(python->reader);
    image_free(python->image);
}

/* With a `futex` of 0, it is a CPU sample. */
static enum reading_result read_thread(struct attached *python, pid_t tid, uint64_t futex,
                                       const struct stack *native)
{
    struct call call = image_futex_wait(futex);
    struct snapshot snapshot = {0};
    struct thread_query query = {
        .tid = tid, .call = futex ? &call : NULL, .snapshot = &snapshot, .native = native};
    python->reading = (struct thread_reading){0};
    return cpython_ops.language->read_thread(python->reader, &query, &python->reading);
}

static enum reading_result read_worker(struct attached *python, const struct stack *native)
{
    return read_thread(python, WORKER_TID, python->image->semaphore, native);
}

static void assert_functions(const struct stack *stack, const char *expected)
{
    struct arena arena = {0};
    const char *text = "";
    for (size_t i = 0; i < stack->depth; i++)
        text = arena_printf(&arena, "%s%s%s", text, i ? " " : "",
                            frame_name(stack->frames[i], &arena));
    assert_string_equal(text, expected);
    arena_free(&arena);
}

TEST(a_python_thread_has_its_name_frames_and_lock)
{
    EACH_VERSION(minor)
    {
        struct attached python = attach_to(minor);
        assert_int_equal(read_worker(&python, NULL), READING_OK);
        assert_string_equal(python.reading.name, "worker");
        assert_functions(python.reading.stack, "withdraw _bootstrap");
        assert_string_equal(python.reading.stack->frames[0]->module, "bank.py");
        assert_int_equal(python.reading.stack->frames[0]->line, 21);
        assert_int_equal(python.reading.resource.kind, RESOURCE_OBJECT_LOCK);
        assert_int_equal(python.reading.resource.address, python.image->rlock);
        assert_string_equal(python.reading.resource_name, "Account.guard");
        assert_int_equal(python.reading.owner, HOLDER_TID);
        detach_from(&python);
    }
}

TEST(the_gil_has_a_holder_only_while_it_is_locked)
{
    EACH_VERSION(minor)
    {
        struct attached python = attach_to(minor);
        uint64_t futex = python.image->gil + PY_GIL_CONDITIONS;
        assert_int_equal(read_thread(&python, WORKER_TID, futex, NULL), READING_OK);
        assert_int_equal(python.reading.resource.kind, RESOURCE_GIL);
        assert_int_equal(python.reading.owner, HOLDER_TID);
        image_word(python.image, python.image->gil + PY_GIL_LOCKED, 0);
        assert_int_equal(read_thread(&python, WORKER_TID, futex, NULL), READING_OK);
        assert_int_equal(python.reading.owner, 0);
        detach_from(&python);
    }
}

TEST(a_python_lock_counts_only_if_the_futex_is_its_own)
{
    struct attached python = attach_to(12);
    assert_int_equal(read_thread(&python, WORKER_TID, python.image->semaphore + PY_WORD, NULL),
                     READING_OK);
    assert_int_equal(python.reading.resource.kind, RESOURCE_NONE);
    detach_from(&python);
}

TEST(the_owner_of_an_rlock_is_gone_once_its_id_is_cleared)
{
    struct attached python = attach_to(11);
    image_word(python.image, python.image->holder_pthread + IMAGE_PTHREAD_TID, 0);
    assert_int_equal(read_worker(&python, NULL), READING_OK);
    assert_true(python.reading.owner_gone);
    assert_int_equal(python.reading.owner, 0);
    detach_from(&python);
}

TEST(a_damaged_chain_of_python_frames_is_torn)
{
    EACH_VERSION(minor)
    {
        struct attached python = attach_to(minor);
        struct image *image = python.image;
        uint64_t back = image->top_frame + image->layout.frame.back;
        const uint64_t callers[] = {image->top_frame, IMAGE_START + IMAGE_SIZE, image->rlock};
        ARRAY_EACH (caller, callers) {
            image_word(image, back, *caller);
            assert_int_equal(read_worker(&python, NULL), READING_TORN);
            assert_null(python.reading.stack);
            assert_int_equal(python.reading.resource.kind, RESOURCE_NONE);
        }
        detach_from(&python);
    }
}

TEST(new_python_code_with_the_old_pointers_has_its_own_name)
{
    struct attached python = attach_to(11);
    struct image *image = python.image;
    assert_int_equal(read_worker(&python, NULL), READING_OK);
    memcpy(memmem(image->bytes, IMAGE_SIZE, "withdraw", strlen("withdraw")), "transfer",
           strlen("transfer"));
    assert_int_equal(read_worker(&python, NULL), READING_OK);
    assert_functions(python.reading.stack, "transfer _bootstrap");
    detach_from(&python);
}

TEST(a_known_python_thread_is_found_without_a_walk)
{
    enum { NEWER_THREADS = 40, FIRST_NEWER_TID = 200 };
    struct attached python = attach_to(12);
    struct image *image = python.image;
    read_worker(&python, NULL);
    image->reads = 0;
    read_worker(&python, NULL);
    unsigned reads_alone = image->reads;
    uint64_t head = image->holder;
    for (int i = 0; i < NEWER_THREADS; i++)
        head = image_thread(image, FIRST_NEWER_TID + i, head, image->top_frame);
    image->reads = 0;
    assert_int_equal(read_worker(&python, NULL), READING_OK);
    assert_int_equal(image->reads, reads_alone);

    /* Nor is the list walked a second time for a thread that Python does not know. */
    assert_int_equal(read_thread(&python, IMAGE_PID, image->semaphore, NULL), READING_NATIVE);
    image->reads = 0;
    assert_int_equal(read_thread(&python, IMAGE_PID, image->semaphore, NULL), READING_NATIVE);
    assert_in_range(image->reads, 1, 5);
    detach_from(&python);
}

TEST(python_frames_replace_the_evaluation_loops)
{
    struct attached python = attach_to(10);
    read_worker(&python,
                STACK(python.image, "libc.so.6!sem_wait", "python3!", "python3!time_sleep",
                      "python3!cfunction_call", LOOP, "python3!builtin_next", "fast.so!call",
                      "python3!", LOOP, "python3!", "libc.so.6!start_thread"));
    assert_functions(python.reading.stack, "sem_wait time_sleep withdraw call _bootstrap");
    /* With one loop unnamed, the place of fast.so is not known. */
    read_worker(&python,
                STACK(python.image, "libc.so.6!sem_wait", "python3!", "fast.so!call", LOOP));
    assert_functions(python.reading.stack, "sem_wait withdraw _bootstrap");
    detach_from(&python);
}

TEST(a_cpu_sample_gets_no_frames_of_a_later_wait)
{
    struct attached python = attach_to(11);
    const struct stack *native = STACK(python.image, "libz.so.1!deflate", "python3!", LOOP);
    assert_int_equal(read_thread(&python, WORKER_TID, 0, native), READING_OK);
    assert_functions(python.reading.stack, "deflate " PYTHON_UNREAD_FRAME);
    assert_int_equal(read_thread(&python, HOLDER_TID, 0, native), READING_OK);
    assert_functions(python.reading.stack, "audit");
    detach_from(&python);
}

static void return_from_withdraw(struct image *image)
{
    enum { READS_OF_FIRST_WALK = 16 };
    uint64_t caller;
    memcpy(&caller, image->bytes + (image->top_frame + image->layout.frame.back - IMAGE_START),
           sizeof caller);
    if (image->reads == READS_OF_FIRST_WALK)
        image_set_frame(image, image->worker, caller);
}

TEST(a_running_python_frame_that_does_not_last_is_dropped)
{
    EACH_VERSION(minor)
    {
        struct attached python = attach_to(minor);
        image_word(python.image, python.image->gil + PY_GIL_HOLDER, python.image->worker);
        assert_int_equal(read_thread(&python, WORKER_TID, 0, NULL), READING_OK);
        assert_functions(python.reading.stack, "withdraw _bootstrap");
        python.image->reads = 0;
        python.image->after_read = return_from_withdraw;
        assert_int_equal(read_thread(&python, WORKER_TID, 0, NULL), READING_OK);
        assert_functions(python.reading.stack, "_bootstrap");
        detach_from(&python);
    }
}

static enum attach_result attach_and_free(struct image *image)
{
    void *reader;
    enum attach_result result = cpython_ops.language->attach(&image->host, &reader);
    if (result == ATTACH_OK)
        cpython_ops.language->detach(reader);
    image_free(image);
    return result;
}

TEST(an_unknown_python_is_not_read)
{
    enum { TYPE_IN_FREE_THREADED_BUILD = 24 };
    struct image *image = image_new(14);
    image_word(image, image->version, 0x030f0000);
    assert_int_equal(attach_and_free(image), ATTACH_UNSUPPORTED);

    image = image_new(13);
    image_word(image, image->code_type + PY_OBJECT_TYPE, 0);
    image_word(image, image->code_type + TYPE_IN_FREE_THREADED_BUILD, image->metatype);
    image_word(image, image->metatype + TYPE_IN_FREE_THREADED_BUILD, image->metatype);
    assert_int_equal(attach_and_free(image), ATTACH_UNSUPPORTED);

    image = image_new(13);
    image_word(image, image->runtime + image->layout.published.frame, 80);
    assert_int_equal(attach_and_free(image), ATTACH_UNSUPPORTED);

    image = image_new(9);
    image_put(image, image->runtime + image->layout.runtime.initialized, 0, sizeof(int32_t));
    assert_int_equal(attach_and_free(image), ATTACH_NOT_YET);

    image = image_new(9);
    image->runtime = 0;
    assert_int_equal(attach_and_free(image), ATTACH_ABSENT);
}

TEST(python_strings_become_utf8_and_are_cut_between_characters)
{
    struct attached python = attach_to(12);
    struct py_reader *reader = python.reader;
    const uint8_t narrow[] = {'c', 0xe9};
    const uint16_t wide[] = {0x540d, 0xd800, 0};
    const uint32_t widest[] = {'a', 0x1f9f5};
    uint64_t strings[] = {image_wide_string(python.image, narrow, 2, 1, false),
                          image_wide_string(python.image, wide, 3, 2, false),
                          image_wide_string(python.image, widest, 2, 4, false)};
    block_cache_reset(&reader->memory, &python.image->host.memory, 100);
    char text[16];
    assert_true(py_string(reader, strings[0], text, sizeof text));
    assert_string_equal(text, "cé");
    assert_true(py_string(reader, strings[1], text, sizeof text));
    assert_string_equal(text, "名??");
    assert_true(py_string(reader, strings[2], text, sizeof text));
    assert_string_equal(text, "a🧵");
    assert_true(py_string(reader, strings[2], text, 5));
    assert_string_equal(text, "a");
    assert_false(py_string(reader, python.image->rlock, text, sizeof text));
    detach_from(&python);
}

#define LINE_TABLE(version, ...)                                                                   \
    ((struct py_line_table){.minor = (version),                                                    \
                            .first_line = 10,                                                      \
                            .bytes = (const uint8_t[]){__VA_ARGS__},                               \
                            .size = sizeof((const uint8_t[]){__VA_ARGS__})})

TEST(python_line_tables_to_3_10)
{
    struct py_line_table old = LINE_TABLE(9, 0, 1, 6, 127, 0, 3, 4, 0xfe);
    assert_int_equal(py_line_at(&old, 4), 11);
    assert_int_equal(py_line_at(&old, 6), 141);
    assert_int_equal(py_line_at(&old, 100), 139);

    struct py_line_table ranges = LINE_TABLE(10, 4, 1, 2, 0x80, 0, 127, 6, 0xff);
    assert_int_equal(py_line_at(&ranges, 2), 11);
    assert_int_equal(py_line_at(&ranges, 4), 0);
    assert_int_equal(py_line_at(&ranges, 10), 137);
    assert_int_equal(py_line_at(&ranges, 12), -1);
}

TEST(python_line_tables_from_3_11)
{
    /* The same line, two lines on, no line, 100 lines on with columns, and 3 back without. */
    struct py_line_table table =
        LINE_TABLE(11, 0x81, 0x00, 0xe0, 1, 2, 0xf8, 0xf0, 0x48, 0x03, 0, 1, 1, 0xe8, 0x07);
    assert_int_equal(py_line_at(&table, 2), 10);
    assert_int_equal(py_line_at(&table, 4), 12);
    assert_int_equal(py_line_at(&table, 6), 0);
    assert_int_equal(py_line_at(&table, 8), 112);
    assert_int_equal(py_line_at(&table, 10), 109);
    assert_int_equal(py_line_at(&table, 12), -1);
}

TEST(installed_python_packages_are_not_the_standard_library)
{
    assert_true(python_is_standard_library("/usr/lib/python3.11/concurrent/futures/thread.py"));
    assert_true(python_is_standard_library("/usr/lib64/python3.9/queue.py"));
    assert_true(python_is_standard_library("<frozen importlib._bootstrap>"));
    assert_false(python_is_standard_library("/usr/lib/python3/dist-packages/gunicorn/arbiter.py"));
    assert_false(python_is_standard_library("/srv/venv/lib/python3.12/site-packages/flask/app.py"));
    assert_false(python_is_standard_library("/srv/app/queue.py"));
    assert_false(python_is_standard_library("<string>"));
}

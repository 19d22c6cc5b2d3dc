#include "function_words.h"

#include <ctype.h>
#include <pthread.h>
#include <string.h>

enum word_class {
    WORD_WRAPPER = 1 << 0, /* part of the vocabulary of synchronisation, or of a compiler */
    WORD_TAKE = 1 << 1,
    WORD_WORK = 1 << 2, /* what an idle thread waits for */
    WORD_LOOP = 1 << 3,
    WORD_PERIODIC = 1 << 4,
    WORD_PUT = 1 << 5,
    WORD_ADD = 1 << 6, /* a WORD_PUT only beside a WORD_QUEUE */
    WORD_QUEUE = 1 << 7,
    WORD_ACQUIRE = 1 << 8,
    WORD_GET = 1 << 9, /* a WORD_ACQUIRE only beside a WORD_SCARCE */
    WORD_SCARCE = 1 << 10,
    WORD_THROTTLE = 1 << 11,
    WORD_RETRY = 1 << 12,
    WORD_TASK = 1 << 13,
    WORD_POOL = 1 << 14,
    WORD_CONNECTION = 1 << 15,
    WORD_PRIMITIVE = 1 << 16,
    WORD_REPLY = 1 << 17,
    WORD_WAIT = 1 << 18,
    WORD_LOCK = 1 << 19,
    WORD_OTHER = 1 << 20,
};

static const struct {
    unsigned classes;
    const char *words;
} vocabulary[] = {
    {WORD_WRAPPER | WORD_PRIMITIVE,
     "cond condvar condition cv mutex mtx sem sema semaphore futex rwlock spinlock guard"},
    {WORD_WRAPPER,
     "wait await timedwait timed lock locked unique scoped block blocking park sleep msleep xsleep "
     "usleep nanosleep nap delay pause ms us sec secs millis for until do my os sys internal impl "
     "detail variable posix pthread operator lambda closure fun invoke anonymous namespace down "
     "acquire event"},
    {WORD_TAKE, "pop take dequeue deq recv receive consume next idle accept listen listener "
                "subscribe subscriber watch watcher steal empty shutdown stop quit exit drain"},
    {WORD_WORK, "job jobs task tasks work item items events message messages msg requests "
                "command commands notification notifications input"},
    {WORD_LOOP, "worker workers loop thread main run runner daemon background bg consumer writer "
                "flusher logger dispatcher service"},
    {WORD_PERIODIC, "tick ticker timer timers heartbeat monitor watchdog periodic stats metrics "
                    "reporter cron keepalive reaper janitor housekeeping scheduler poller"},
    {WORD_PUT, "push put enqueue enq submit offer full room backpressure"},
    {WORD_ADD, "send post add append write insert publish emit space capacity"},
    {WORD_QUEUE, "queue enqueue enq q channel chan buffer buf ring fifo mailbox bounded"},
    {WORD_ACQUIRE, "acquire borrow checkout lease reserve obtain claim enter"},
    {WORD_GET, "get take wait await alloc grab"},
    {WORD_LOCK, "lock rdlock wrlock"},
    {WORD_WAIT, "wait await"},
    {WORD_REPLY, "reply response result ack answer"},
    {WORD_SCARCE, "slot permit token tokens license licence seat quota credit credits"},
    {WORD_POOL, "pool db database"},
    {WORD_CONNECTION, "connection conn session handle client buffer"},
    {WORD_THROTTLE, "throttle throttled limiter ratelimit admit admission"},
    {WORD_RETRY, "retry retries retrying backoff reconnect"},
    {WORD_TASK, "handle process execute exec query fetch upload download commit transaction render "
                "convert request"},
};

enum { MAX_WORD = 16 };

static struct map word_classes; /* of the vocabulary, by the hash of a word */

static void index_vocabulary(void)
{
    ARRAY_EACH (row, vocabulary) {
        for (const char *word = row->words; *word;) {
            size_t len = strcspn(word, " ");
            uint64_t key = hash_bytes(0, word, len);
            unsigned *classes = map_get(&word_classes, key);
            if (!classes) {
                classes = NEW(unsigned);
                map_put(&word_classes, key, classes);
            }
            *classes |= row->classes;
            word += len + strspn(word + len, " ");
        }
    }
}

static unsigned classes_of_word(const char *start, size_t len)
{
    char word[MAX_WORD];
    if (len > MAX_WORD)
        return WORD_OTHER;
    for (size_t i = 0; i < len; i++)
        word[i] = (char)tolower((unsigned char)start[i]);
    const unsigned *classes = map_get(&word_classes, hash_bytes(0, word, len));
    if (!classes)
        return WORD_OTHER;
    return *classes & WORD_WRAPPER ? *classes : *classes | WORD_OTHER;
}

static bool is_upper(char letter)
{
    return letter >= 'A' && letter <= 'Z';
}

static bool is_lower(char letter)
{
    return letter >= 'a' && letter <= 'z';
}

/* The word at `start` in snake_case or CamelCase; "DB" in "DBPool". */
static size_t word_length(const char *start)
{
    size_t len = 1;
    if (is_upper(start[0]) && is_upper(start[1])) {
        while (is_upper(start[len]) && !is_lower(start[len + 1]))
            len++;
        return len;
    }
    while (is_lower(start[len]))
        len++;
    return len;
}

/* Whether a function's own name begins after this character. Go calls a closure "outer.func1". */
static bool ends_qualifier(const char *at)
{
    return (*at == ':' || (*at == '.' && strncmp(at, ".func", strlen(".func")) != 0)) &&
           (is_lower(at[1]) || is_upper(at[1]) || at[1] == '_');
}

/* Of the whole name, and of what follows its last "::" or ".". Template arguments, ABI tags and
 * parameters are left out, but not the type in Rust's "<Type>::method" or Go's "(*Type).Method". */
static void classify_words(const char *function, unsigned *all, unsigned *last)
{
    int nesting = 0;
    for (const char *at = function + (*function == '<' || *function == '('); *at;) {
        if (nesting || !(is_lower(*at) || is_upper(*at))) {
            nesting += *at == '<' || *at == '(' || *at == '{' || *at == '[';
            nesting -= nesting && (*at == '>' || *at == ')' || *at == '}' || *at == ']');
            if (!nesting && ends_qualifier(at))
                *last = 0;
            at++;
            continue;
        }
        size_t len = word_length(at);
        unsigned classes = classes_of_word(at, len);
        *all |= classes;
        *last |= classes;
        at += len;
    }
}

static bool has_all(unsigned classes, unsigned wanted)
{
    return (classes & wanted) == wanted;
}

/* A method's own name gives the action, and its class may give the object. Words of idleness go
 * first wherever both fit, since a hint of trouble can lead to a warning. */
static enum name_hint hint_of(unsigned all, unsigned last)
{
    bool scarce = all & WORD_SCARCE || has_all(all, WORD_POOL | WORD_CONNECTION);
    if (last & WORD_PERIODIC)
        return HINT_PERIODIC;
    if (last & WORD_LOOP && !(last & (WORD_PUT | WORD_ACQUIRE | WORD_RETRY)))
        return last & WORD_TAKE ? HINT_WORK : HINT_LOOP;
    if (last & WORD_GET && scarce && !(last & WORD_WORK))
        return HINT_RESOURCE;
    if (last & WORD_REPLY && last & (WORD_TAKE | WORD_GET))
        return HINT_TASK;
    if (last & WORD_TAKE)
        return HINT_WORK;
    if (last & WORD_PUT || (last & WORD_ADD && all & WORD_QUEUE))
        return HINT_QUEUE;
    if (last & WORD_RETRY || all & WORD_THROTTLE)
        return HINT_DELAY;
    if (last & WORD_WORK && !(last & WORD_TASK))
        return HINT_WORK;
    if (last & WORD_ACQUIRE && all & (WORD_WORK | WORD_QUEUE))
        return HINT_WORK;
    if ((last & WORD_ACQUIRE && !(all & WORD_PRIMITIVE)) ||
        (last & WORD_GET && !(last & WORD_WAIT) && all & WORD_POOL &&
         !(all & (WORD_WORK | WORD_LOOP))))
        return HINT_RESOURCE;
    if (last & WORD_LOCK)
        return HINT_LOCK;
    if (all & WORD_QUEUE)
        return last & (WORD_GET | WORD_TASK) && last & WORD_OTHER ? HINT_WORK : HINT_NONE;
    return last & WORD_TASK ? HINT_TASK : HINT_NONE;
}

struct function_words function_words_read(const char *function)
{
    static pthread_once_t indexed = PTHREAD_ONCE_INIT;
    pthread_once(&indexed, index_vocabulary);
    unsigned all = 0, last = 0;
    classify_words(function, &all, &last);
    if (!(all & WORD_OTHER))
        return (struct function_words){.wrapper = true};
    return (struct function_words){.hint = hint_of(all, last), .names_queue = all & WORD_QUEUE};
}

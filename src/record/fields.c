#include "fields.h"

#include <ctype.h>
#include <string.h>

#define FIELD_EACH(field, kind)                                                                    \
    for (const struct field *field = (kind)->fields; field < (kind)->fields + (kind)->count;       \
         field++)

static const char *key_in(const struct field *field, const struct coder *coder)
{
    return coder->version == 1 && field->v1_key ? field->v1_key : field->key;
}

const char *line_kind_key(const struct line_kind *kind, const struct coder *coder)
{
    return key_in(kind->fields, coder);
}

static int64_t get_number(const struct field *field, const void *member)
{
    return field->size == sizeof(int64_t) ? *(const int64_t *)member : *(const int32_t *)member;
}

static void set_text(void *member, const char *text)
{
    free(*(char **)member);
    *(char **)member = text ? mem_strdup(text) : NULL;
}

static bool is_same(const struct field *field, const void *old, const void *new)
{
    if (field->type != FIELD_TEXT)
        return memcmp(old, new, field->size) == 0;
    const char *a = *(const char *const *)old, *b = *(const char *const *)new;
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static json_t *encode_bits(const struct field *field, unsigned bits)
{
    json_t *list = json_array();
    for (const struct named_bit *each = field->bits; each->name; each++)
        if (bits & each->bit)
            json_array_append_new(list, json_string(each->name));
    return list;
}

static json_t *encode(const struct field *field, const struct coder *coder, const void *old,
                      const void *new)
{
    switch (field->type) {
    case FIELD_NUMBER:
        return json_integer(get_number(field, new));
    case FIELD_COUNTER:
        return json_integer(get_number(field, new) - get_number(field, old));
    case FIELD_BITS:
        return encode_bits(field, *(const unsigned *)new);
    case FIELD_CHOICE:
    case FIELD_OPEN_CHOICE:
        return json_string(field->names[get_number(field, new)]);
    case FIELD_FLAG:
        return json_boolean(*(const bool *)new);
    case FIELD_LETTER:
        return json_text((char[]){*(const char *)new, '\0'});
    case FIELD_REAL:
        return json_real(*(const double *)new);
    case FIELD_TEXT:
        return json_text(*(const char *const *)new);
    case FIELD_STACK:
        break;
    }
    const struct stack *stack = *(const struct stack *const *)new;
    return stack ? json_integer(coder->number_of(coder->context, stack)) : json_null();
}

json_t *fields_encode(const struct line_kind *kind, const struct coder *coder, void *state,
                      const void *entry)
{
    json_t *line = json_object();
    FIELD_EACH (field, kind) {
        void *old = (char *)state + field->offset;
        const void *new = (const char *)entry + field->offset;
        if (field != kind->fields && is_same(field, old, new))
            continue;
        json_object_set_new_nocheck(line, field->key, encode(field, coder, old, new));
        if (field->type == FIELD_TEXT)
            set_text(old, *(const char *const *)new);
        else
            memcpy(old, new, field->size);
    }
    return line;
}

/* -1 if the name is not one of the field's. */
static int64_t find_choice(const struct field *field, const char *name)
{
    for (int64_t choice = 0; choice <= field->max; choice++)
        if (strcmp(field->names[choice], name) == 0)
            return choice;
    return field->type == FIELD_OPEN_CHOICE ? 0 : -1;
}

static bool decode_bits(const struct field *field, const json_t *list, unsigned *bits)
{
    *bits = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (!name)
            return false;
        for (const struct named_bit *each = field->bits; each->name; each++)
            *bits |= strcmp(each->name, name) == 0 ? each->bit : 0;
    }
    return json_is_array(list);
}

static bool decode_number(const struct field *field, const json_t *value, void *member)
{
    int64_t number = json_integer_value(value);
    bool good = json_is_integer(value);
    if (field->type == FIELD_COUNTER) {
        good &= !__builtin_add_overflow(number, get_number(field, member), &number);
    } else if (field->type == FIELD_CHOICE || field->type == FIELD_OPEN_CHOICE) {
        good = json_is_string(value);
        number = good ? find_choice(field, json_string_value(value)) : 0;
    }
    if (!good || number < field->min || number > field->max)
        return false;
    if (field->size == sizeof(int64_t))
        *(int64_t *)member = number;
    else
        *(int32_t *)member = (int32_t)number;
    return true;
}

static bool decode(const struct field *field, const struct coder *coder, const json_t *value,
                   void *member)
{
    const char *text = json_string_value(value);
    double real = json_number_value(value);
    switch (field->type) {
    case FIELD_FLAG:
        *(bool *)member = json_is_true(value);
        return json_is_boolean(value);
    case FIELD_LETTER:
        *(char *)member = (char)(text ? *text : '\0');
        return text && isalpha((unsigned char)*text) && !text[1];
    case FIELD_REAL:
        *(double *)member = real;
        return json_is_number(value) && real >= (double)field->min && real <= (double)field->max;
    case FIELD_TEXT:
        set_text(member, text);
        return text || json_is_null(value);
    case FIELD_BITS:
        return coder->version == 1 ? decode_number(field, value, member)
                                   : decode_bits(field, value, member);
    case FIELD_STACK:
        *(const struct stack **)member = coder->stack_of(coder->context, json_integer_value(value));
        return *(const struct stack **)member || json_is_null(value);
    default:
        return decode_number(field, value, member);
    }
}

/* Iterates over the line's keys, since a line has few of its kind's fields. Unknown keys are
 * skipped. */
bool fields_decode(const struct line_kind *kind, const struct coder *coder, void *state,
                   const json_t *line, struct error *error)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)line, key, value) {
        FIELD_EACH (field, kind) {
            const char *own = key_in(field, coder);
            if (*key != *own || strcmp(key, own) != 0)
                continue;
            if (!decode(field, coder, value, (char *)state + field->offset))
                return FAIL(error, "\"%s\" has a value that cannot be", key);
            break;
        }
    }
    return true;
}

void fields_detach(const struct line_kind *kind, void *copy, struct arena *arena)
{
    FIELD_EACH (field, kind) {
        if (field->type != FIELD_TEXT)
            continue;
        char **text = (char **)((char *)copy + field->offset);
        *text = arena_strdup(arena, *text);
    }
}

void fields_clear(const struct line_kind *kind, void *state)
{
    FIELD_EACH (field, kind)
        if (field->type == FIELD_TEXT)
            set_text((char *)state + field->offset, NULL);
}

void *states_get(struct states *states, const struct line_kind *kind, pid_t id, size_t size)
{
    void *state = map_get(&states->by_id, (uint64_t)id);
    if (!state)
        map_put(&states->by_id, (uint64_t)id, state = mem_zeroed(1, size));
    states->kind = kind;
    return state;
}

void states_forget(struct states *states, pid_t id)
{
    void *state = map_get(&states->by_id, (uint64_t)id);
    if (state)
        fields_clear(states->kind, state);
    map_remove(&states->by_id, (uint64_t)id);
    free(state);
}

void states_forget_threads(struct states *threads, pid_t pid)
{
    VEC(pid_t) ids = {0};
    size_t cursor = 0;
    for (const struct thread_sample *thread; (thread = map_next(&threads->by_id, &cursor));)
        if (thread->pid == pid)
            VEC_PUSH(ids, thread->tid);
    VEC_EACH (id, ids)
        states_forget(threads, *id);
    VEC_FREE(ids);
}

void states_free(struct states *states)
{
    size_t cursor = 0;
    for (void *state; (state = map_next(&states->by_id, &cursor));)
        fields_clear(states->kind, state);
    map_free_all(&states->by_id);
}

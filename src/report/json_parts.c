#include "json_parts.h"

#include <string.h>

json_t *id_json(pid_t id)
{
    return id ? json_integer(id) : json_null();
}

json_t *idle_json(const struct wait_row *wait)
{
    return !wait || wait->idleness == IDLENESS_UNCLEAR ? json_null()
                                                       : json_boolean(wait_row_is_idle(wait));
}

json_t *place_json(const char *name, const struct frame *frame)
{
    static const struct frame none = {0};
    const char *language = frame ? language_names[frame->language] : NULL;
    frame = frame ? frame : &none;
    /* clang-format off */
    return json_pack("{so so so so so so}",
                     "function", json_text(name),
                     "file", json_text(frame->file ? basename(frame->file) : NULL),
                     "line", id_json(frame->line),
                     "path", json_text(frame->file),
                     "module", json_text(frame->module),
                     "language", json_text(language));
    /* clang-format on */
}

json_t *site_json(const struct call_site *site, struct arena *arena)
{
    if (!site->frame)
        return json_null();
    json_t *place = place_json(frame_name(site->frame, arena), site->frame);
    json_object_set_new(place, "under", json_text(site->under ? site->under->function : NULL));
    return place;
}

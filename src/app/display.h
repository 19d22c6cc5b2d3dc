/* Connects a UI to the terminal, for both a watch and the process picker. */
#pragma once

#include "threadtop/ui/ui.h"

#define DISPLAY_RETRY (50 * MILLISECOND)

struct display {
    struct terminal *terminal;
    struct ui *ui;
    bool live; /* the UI's threads are on this machine, so their kernel stacks can be read */
    /* Carries out a key's ui_request flags, before the next key changes the UI. May be NULL. */
    void (*serve)(void *context, struct ui *ui, unsigned requests);
    void *context;
};

/* False if the terminal has not accepted the whole frame: call it again after DISPLAY_RETRY. */
bool display_draw(const struct display *display);
/* Passes pending keys to the UI, until there are no more or one of them leaves the screen. */
enum outcome display_take_keys(const struct display *display);

/* A line of text that the user types. */
#pragma once

#include "threadtop/base/page.h"

enum { PROMPT_SIZE = 128 };

struct prompt {
    char text[PROMPT_SIZE];
};

enum answer { ANSWER_PENDING, ANSWER_GIVEN, ANSWER_CANCELLED };

/* Cancelling empties the text. */
enum answer prompt_input(struct prompt *prompt, int key);
void prompt_draw(const struct prompt *prompt, struct page *page, const char *label);

#include "threadtop/evidence/title.h"

#include <string.h>

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define NAME_CHARACTERS ALPHANUMERIC "_-."
#define WORD_CHARACTERS NAME_CHARACTERS ":@/()[]+,#%*?$"
/* nginx and PHP-FPM put their command line or their configuration file after these words. */
#define BEFORE_ARGUMENTS ": master process"

static bool is_padding(const char *bytes, size_t len)
{
    for (size_t i = 0; i < len; i++)
        if (bytes[i] != '\0' && bytes[i] != ' ')
            return false;
    return true;
}

static bool may_be_argument(const char *word, size_t len)
{
    for (size_t i = 0; i < len; i++)
        if ((unsigned char)word[i] < 0x80 && !strchr(WORD_CHARACTERS, word[i]))
            return true;
    size_t brackets = strspn(word, "([");
    if (brackets < len && strchr("-/.", word[brackets]))
        return true;
    /* A URL, or "user:password@host". */
    const char *colon = memchr(word, ':', len);
    if (colon && (colon[1] == '/' || memchr(colon, '@', len - (size_t)(colon - word))))
        return true;
    /* A relative path. In "user@pts/0" and "streaming 0/3000148" a digit is beside the slash. */
    for (size_t i = 1; i < len; i++)
        if (word[i] == '/' && strspn(word + i - 1, "0123456789") == 0 &&
            strspn(word + i + 1, "0123456789") == 0 && word[len - 1] != ':')
            return true;
    return false;
}

bool title_parse(const char *cmdline, size_t len, char title[TITLE_SIZE])
{
    size_t first_len = strnlen(cmdline, len);
    if (!is_padding(cmdline + first_len, len - first_len))
        return false;
    size_t kept = first_len < TITLE_SIZE ? first_len : TITLE_SIZE - 1;
    memcpy(title, cmdline, kept);
    title[kept] = '\0';
    size_t name_len = strspn(title, NAME_CHARACTERS);
    if (!strspn(title, ALPHANUMERIC) || strncmp(title + name_len, ": ", 2) != 0)
        return false;
    if (strncmp(title + name_len, BEFORE_ARGUMENTS, strlen(BEFORE_ARGUMENTS)) == 0) {
        title[name_len + strlen(BEFORE_ARGUMENTS)] = '\0';
        return true;
    }

    char *start = title + name_len + 1, *end = start;
    for (;;) {
        char *word = end + strspn(end, " ");
        size_t word_len = strcspn(word, " ");
        bool cut_short = kept < first_len && !word[word_len];
        if (!word_len || cut_short || may_be_argument(word, word_len))
            break;
        end = word + word_len;
    }
    *end = '\0';
    return end > start;
}

#include "threadtop/record/line_reader.h"

#include "checksum.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define GZIP_MAGIC "\x1f\x8b"

enum {
    CHUNK = 64 * 1024,
    /* A crash leaves whole sectors of zeros. No compressed recording has a run this long. */
    HOLE = 512,
    /* Text waits for its checksum only up to this size, which bounds the memory. */
    MAX_UNVERIFIED = 32 << 20,
    /* Flags in zlib's `data_type`. */
    IN_LAST_BLOCK = 64,
    AT_BLOCK_END = 128,
};

struct inflow {
    int fd;
    off_t size; /* -1 for a pipe */
    enum { UNKNOWN, PLAIN_TEXT, GZIP } format;
    bool finished;
    struct error damage; /* an empty message for none */

    /* Zeros decode to plausible text, so they are withheld until other bytes follow them. */
    unsigned char input[HOLE + CHUNK];
    size_t input_len, withheld;
    bool input_ended;

    z_stream zlib; /* `next_in` and `avail_in` serve plain text too */
    gz_header header;
    char comment[sizeof CHECKSUM_COMMENT + 1];
    bool output_pending; /* zlib may have more text without more input */
    bool has_flushes;
    uLong block_start; /* in all the text of this gzip member */
    uLong crc;         /* of the text up to `verified` */

    VEC(char) text;
    size_t taken, verified, scanned; /* offsets in `text`, in rising order */
};

struct inflow *inflow_new(int fd)
{
    struct inflow *inflow = NEW(struct inflow);
    struct stat status;
    inflow->fd = fd;
    inflow->size = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
    inflow->header.comment = (Bytef *)inflow->comment;
    inflow->header.comm_max = sizeof inflow->comment - 1;
    if (inflateInit2(&inflow->zlib, GZIP_WINDOW_BITS) != Z_OK)
        abort();
    inflateGetHeader(&inflow->zlib, &inflow->header);
    VEC_RESERVE(inflow->text, CHUNK);
    return inflow;
}

void inflow_free(struct inflow *inflow)
{
    inflateEnd(&inflow->zlib);
    close(inflow->fd);
    VEC_FREE(inflow->text);
    free(inflow);
}

static void stop_at_damage(struct inflow *inflow, const char *what, const char *detail)
{
    if (!inflow->finished)
        error_format(&inflow->damage, "%s: %s", what, detail);
    inflow->finished = true;
}

/* Returns false if the pipe has nothing yet. */
static bool read_input(struct inflow *inflow)
{
    static const char hole[HOLE];
    if (poll(&(struct pollfd){.fd = inflow->fd, .events = POLLIN}, 1, 0) <= 0)
        return false;
    unsigned char *input = inflow->input;
    memmove(input, input + inflow->input_len - inflow->withheld, inflow->withheld);
    inflow->input_len = inflow->withheld;
    ssize_t got = read(inflow->fd, input + inflow->input_len, CHUNK);
    if (got < 0 && errno == EAGAIN)
        return false;
    if (got < 0)
        error_format(&inflow->damage, "cannot read on: %s", strerror(errno));
    inflow->input_len += got > 0 ? (size_t)got : 0;

    const unsigned char *zeros = memmem(input, inflow->input_len, hole, HOLE);
    inflow->input_ended = got <= 0 || zeros;
    size_t usable = zeros ? (size_t)(zeros - input) : inflow->input_len;
    while (usable && !input[usable - 1])
        usable--;
    if (zeros)
        inflow->input_len = usable + HOLE;
    if (inflow->format == UNKNOWN && usable < strlen(GZIP_MAGIC) && !inflow->input_ended)
        usable = 0;
    else if (inflow->format == UNKNOWN)
        inflow->format = memcmp(input, GZIP_MAGIC, strlen(GZIP_MAGIC)) == 0 ? GZIP : PLAIN_TEXT;
    inflow->withheld = inflow->input_len - usable;
    inflow->zlib.next_in = input;
    inflow->zlib.avail_in = (uInt)usable;
    return true;
}

static bool has_checksums(const struct inflow *inflow)
{
    return strcmp(inflow->comment, CHECKSUM_COMMENT) == 0;
}

/* Moves `verified` past each line whose checksum is right. */
static void verify_by_checksums(struct inflow *inflow)
{
    const char *text = inflow->text.at;
    for (const char *newline;
         (newline = memchr(text + inflow->scanned, '\n', inflow->text.len - inflow->scanned));) {
        inflow->scanned = (size_t)(newline + 1 - text);
        size_t len = inflow->scanned - inflow->verified;
        if (len < CHECKSUM_LEN)
            continue;
        const char *field = newline + 1 - CHECKSUM_LEN;
        if (memcmp(field, CHECKSUM_KEY, strlen(CHECKSUM_KEY)) != 0)
            continue;
        uLong crc = crc32_z(inflow->crc, (Bytef *)text + inflow->verified, len - CHECKSUM_LEN);
        char expected[CHECKSUM_LEN + 1];
        snprintf(expected, sizeof expected, CHECKSUM_FORMAT, crc);
        if (memcmp(field, expected, CHECKSUM_LEN) != 0) {
            stop_at_damage(inflow, "the compressed data is damaged", "a checksum is wrong");
            return;
        }
        inflow->crc = crc32_z(crc, (Bytef *)field, CHECKSUM_LEN);
        inflow->verified = inflow->scanned;
    }
    inflow->scanned = inflow->text.len;
}

static void accept_all_text(struct inflow *inflow)
{
    if (has_checksums(inflow))
        inflow->crc = crc32_z(inflow->crc, (Bytef *)inflow->text.at + inflow->verified,
                              inflow->text.len - inflow->verified);
    inflow->verified = inflow->scanned = inflow->text.len;
}

/* Appends up to CHUNK bytes of text, from one deflate block, and returns zlib's status. */
static int inflate_chunk(struct inflow *inflow)
{
    z_stream *zlib = &inflow->zlib;
    VEC_RESERVE(inflow->text, inflow->text.len + CHUNK);
    zlib->next_out = (Bytef *)inflow->text.at + inflow->text.len;
    zlib->avail_out = CHUNK;
    int status = inflate(zlib, Z_BLOCK);
    inflow->text.len += CHUNK - zlib->avail_out;
    inflow->output_pending = !zlib->avail_out || zlib->data_type & AT_BLOCK_END;
    return status;
}

/* Without checksums, text waits for the next flush, which is an empty deflate block: garbage almost
 * never decodes to one. A file that has no flushes, as gzip(1) writes it, is taken as it comes. */
static void verify_by_flushes(struct inflow *inflow)
{
    const z_stream *zlib = &inflow->zlib;
    bool at_end = zlib->data_type & AT_BLOCK_END;
    bool at_flush = at_end && zlib->total_out && zlib->total_out == inflow->block_start;
    if (at_end)
        inflow->block_start = zlib->total_out;
    inflow->has_flushes |= at_flush;
    if (at_flush || !inflow->has_flushes || (at_end && zlib->data_type & IN_LAST_BLOCK))
        accept_all_text(inflow);
}

static void decode_gzip(struct inflow *inflow)
{
    int status = inflate_chunk(inflow);
    if (has_checksums(inflow))
        verify_by_checksums(inflow);
    else
        verify_by_flushes(inflow);
    if (inflow->finished)
        return;
    if (status == Z_STREAM_END || inflow->text.len - inflow->verified > MAX_UNVERIFIED)
        accept_all_text(inflow);
    if (status == Z_STREAM_END) {
        /* Another gzip member may follow. */
        inflateReset(&inflow->zlib);
        inflow->comment[0] = '\0';
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
        stop_at_damage(inflow,
                       has_checksums(inflow) ? "the compressed data is damaged"
                                             : "the compressed data is damaged, here or earlier",
                       inflow->zlib.msg ? inflow->zlib.msg : zError(status));
    }
}

static void copy_plain_text(struct inflow *inflow)
{
    VEC_RESERVE(inflow->text, inflow->text.len + inflow->zlib.avail_in);
    memcpy(inflow->text.at + inflow->text.len, inflow->zlib.next_in, inflow->zlib.avail_in);
    inflow->text.len += inflow->zlib.avail_in;
    inflow->zlib.avail_in = 0;
    accept_all_text(inflow);
}

/* Garbage can decode without an error up to the end of the file, but not to lines of JSON. */
static bool is_json_so_far(const char *text, size_t len)
{
    for (const char *end = text + len, *newline;
         (newline = memchr(text, '\n', (size_t)(end - text))); text = newline + 1) {
        json_t *line = json_loadb(text, (size_t)(newline - text), 0, NULL);
        if (!line)
            return false;
        json_decref(line);
    }
    return true;
}

/* Data that merely stops is what a killed recorder leaves. Its text is right as far as it goes. */
static void finish_input(struct inflow *inflow)
{
    /* A gzip file that was cut short may end in this many zeros by chance. */
    enum { FEW_ZEROS = 8 };
    z_stream *zlib = &inflow->zlib;
    bool gzip = inflow->format == GZIP;
    if (is_json_so_far(inflow->text.at + inflow->verified, inflow->text.len - inflow->verified))
        accept_all_text(inflow);
    else
        stop_at_damage(inflow, "the compressed data is damaged", "it decodes to no JSON");
    /* The withheld zeros may be the end of the gzip trailer. No text from them is accepted. */
    zlib->next_in = inflow->input + inflow->input_len - inflow->withheld;
    zlib->avail_in = (uInt)inflow->withheld;
    int status = gzip && inflow->withheld ? inflate_chunk(inflow) : Z_OK;
    bool whole = status == Z_STREAM_END && !zlib->avail_in;
    if (!whole && inflow->withheld > (gzip ? FEW_ZEROS : 0))
        stop_at_damage(inflow, "the data is damaged", "zeros follow, as a crash leaves them");
    else if (status == Z_DATA_ERROR)
        stop_at_damage(inflow, "the compressed data is damaged, here or earlier", zlib->msg);
    inflow->finished = true;
}

static void drop_taken_text(struct inflow *inflow)
{
    if (!inflow->taken)
        return;
    inflow->text.len -= inflow->taken;
    inflow->verified -= inflow->taken;
    inflow->scanned -= inflow->taken;
    memmove(inflow->text.at, inflow->text.at + inflow->taken, inflow->text.len);
    inflow->taken = 0;
}

enum flow inflow_next(struct inflow *inflow, size_t longest, const char **line, size_t *len,
                      struct error *error)
{
    for (;;) {
        *line = inflow->text.at + inflow->taken;
        *len = inflow->verified - inflow->taken;
        const char *end = memchr(*line, '\n', *len);
        if (end || *len > longest) {
            *len = end ? (size_t)(end - *line) : *len;
            inflow->taken += *len + (end != NULL);
            return FLOW_LINE;
        }
        if (inflow->finished) {
            *error = inflow->damage;
            return *error->message ? FLOW_DAMAGED : FLOW_END;
        }
        drop_taken_text(inflow);
        if (inflow->format == GZIP && (inflow->zlib.avail_in || inflow->output_pending))
            decode_gzip(inflow);
        else if (inflow->zlib.avail_in)
            copy_plain_text(inflow);
        else if (inflow->input_ended)
            finish_input(inflow);
        else if (!read_input(inflow))
            return FLOW_WAIT;
    }
}

double inflow_progress(const struct inflow *inflow)
{
    return inflow->size < 0 ? NAN
                            : (double)lseek(inflow->fd, 0, SEEK_CUR) / (double)(inflow->size + 1);
}

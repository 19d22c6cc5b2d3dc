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

struct line_reader {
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

struct line_reader *line_reader_new(int fd)
{
    struct line_reader *line_reader = NEW(struct line_reader);
    struct stat status;
    line_reader->fd = fd;
    line_reader->size = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
    line_reader->header.comment = (Bytef *)line_reader->comment;
    line_reader->header.comm_max = sizeof line_reader->comment - 1;
    if (inflateInit2(&line_reader->zlib, GZIP_WINDOW_BITS) != Z_OK)
        abort();
    inflateGetHeader(&line_reader->zlib, &line_reader->header);
    VEC_RESERVE(line_reader->text, CHUNK);
    return line_reader;
}

void line_reader_free(struct line_reader *line_reader)
{
    inflateEnd(&line_reader->zlib);
    close(line_reader->fd);
    VEC_FREE(line_reader->text);
    free(line_reader);
}

static void stop_at_damage(struct line_reader *line_reader, const char *what, const char *detail)
{
    if (!line_reader->finished)
        error_format(&line_reader->damage, "%s: %s", what, detail);
    line_reader->finished = true;
}

/* Returns false if the pipe has nothing yet. */
static bool read_input(struct line_reader *line_reader)
{
    static const char hole[HOLE];
    if (poll(&(struct pollfd){.fd = line_reader->fd, .events = POLLIN}, 1, 0) <= 0)
        return false;
    unsigned char *input = line_reader->input;
    memmove(input, input + line_reader->input_len - line_reader->withheld, line_reader->withheld);
    line_reader->input_len = line_reader->withheld;
    ssize_t got = read(line_reader->fd, input + line_reader->input_len, CHUNK);
    if (got < 0 && errno == EAGAIN)
        return false;
    if (got < 0)
        error_format(&line_reader->damage, "cannot read on: %s", strerror(errno));
    line_reader->input_len += got > 0 ? (size_t)got : 0;

    const unsigned char *zeros = memmem(input, line_reader->input_len, hole, HOLE);
    line_reader->input_ended = got <= 0 || zeros;
    size_t usable = zeros ? (size_t)(zeros - input) : line_reader->input_len;
    while (usable && !input[usable - 1])
        usable--;
    if (zeros)
        line_reader->input_len = usable + HOLE;
    if (line_reader->format == UNKNOWN && usable < strlen(GZIP_MAGIC) && !line_reader->input_ended)
        usable = 0;
    else if (line_reader->format == UNKNOWN)
        line_reader->format =
            memcmp(input, GZIP_MAGIC, strlen(GZIP_MAGIC)) == 0 ? GZIP : PLAIN_TEXT;
    line_reader->withheld = line_reader->input_len - usable;
    line_reader->zlib.next_in = input;
    line_reader->zlib.avail_in = (uInt)usable;
    return true;
}

static bool has_checksums(const struct line_reader *line_reader)
{
    return strcmp(line_reader->comment, CHECKSUM_COMMENT) == 0;
}

/* Moves `verified` past each line whose checksum is right. */
static void verify_by_checksums(struct line_reader *line_reader)
{
    const char *text = line_reader->text.at;
    for (const char *newline; (newline = memchr(text + line_reader->scanned, '\n',
                                                line_reader->text.len - line_reader->scanned));) {
        line_reader->scanned = (size_t)(newline + 1 - text);
        size_t len = line_reader->scanned - line_reader->verified;
        if (len < CHECKSUM_LEN)
            continue;
        const char *field = newline + 1 - CHECKSUM_LEN;
        if (memcmp(field, CHECKSUM_KEY, strlen(CHECKSUM_KEY)) != 0)
            continue;
        uLong crc =
            crc32_z(line_reader->crc, (Bytef *)text + line_reader->verified, len - CHECKSUM_LEN);
        char expected[CHECKSUM_LEN + 1];
        snprintf(expected, sizeof expected, CHECKSUM_FORMAT, crc);
        if (memcmp(field, expected, CHECKSUM_LEN) != 0) {
            stop_at_damage(line_reader, "the compressed data is damaged", "a checksum is wrong");
            return;
        }
        line_reader->crc = crc32_z(crc, (Bytef *)field, CHECKSUM_LEN);
        line_reader->verified = line_reader->scanned;
    }
    line_reader->scanned = line_reader->text.len;
}

static void accept_all_text(struct line_reader *line_reader)
{
    if (has_checksums(line_reader))
        line_reader->crc =
            crc32_z(line_reader->crc, (Bytef *)line_reader->text.at + line_reader->verified,
                    line_reader->text.len - line_reader->verified);
    line_reader->verified = line_reader->scanned = line_reader->text.len;
}

/* Appends up to CHUNK bytes of text, from one deflate block, and returns zlib's status. */
static int inflate_chunk(struct line_reader *line_reader)
{
    z_stream *zlib = &line_reader->zlib;
    VEC_RESERVE(line_reader->text, line_reader->text.len + CHUNK);
    zlib->next_out = (Bytef *)line_reader->text.at + line_reader->text.len;
    zlib->avail_out = CHUNK;
    int status = inflate(zlib, Z_BLOCK);
    line_reader->text.len += CHUNK - zlib->avail_out;
    line_reader->output_pending = !zlib->avail_out || zlib->data_type & AT_BLOCK_END;
    return status;
}

/* Without checksums, text waits for the next flush, which is an empty deflate block: garbage almost
 * never decodes to one. A file that has no flushes, as gzip(1) writes it, is taken as it comes. */
static void verify_by_flushes(struct line_reader *line_reader)
{
    const z_stream *zlib = &line_reader->zlib;
    bool at_end = zlib->data_type & AT_BLOCK_END;
    bool at_flush = at_end && zlib->total_out && zlib->total_out == line_reader->block_start;
    if (at_end)
        line_reader->block_start = zlib->total_out;
    line_reader->has_flushes |= at_flush;
    if (at_flush || !line_reader->has_flushes || (at_end && zlib->data_type & IN_LAST_BLOCK))
        accept_all_text(line_reader);
}

static void decode_gzip(struct line_reader *line_reader)
{
    int status = inflate_chunk(line_reader);
    if (has_checksums(line_reader))
        verify_by_checksums(line_reader);
    else
        verify_by_flushes(line_reader);
    if (line_reader->finished)
        return;
    if (status == Z_STREAM_END || line_reader->text.len - line_reader->verified > MAX_UNVERIFIED)
        accept_all_text(line_reader);
    if (status == Z_STREAM_END) {
        /* Another gzip member may follow. */
        inflateReset(&line_reader->zlib);
        line_reader->comment[0] = '\0';
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
        stop_at_damage(line_reader,
                       has_checksums(line_reader)
                           ? "the compressed data is damaged"
                           : "the compressed data is damaged, here or earlier",
                       line_reader->zlib.msg ? line_reader->zlib.msg : zError(status));
    }
}

static void copy_plain_text(struct line_reader *line_reader)
{
    VEC_RESERVE(line_reader->text, line_reader->text.len + line_reader->zlib.avail_in);
    memcpy(line_reader->text.at + line_reader->text.len, line_reader->zlib.next_in,
           line_reader->zlib.avail_in);
    line_reader->text.len += line_reader->zlib.avail_in;
    line_reader->zlib.avail_in = 0;
    accept_all_text(line_reader);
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
static void finish_input(struct line_reader *line_reader)
{
    /* A gzip file that was cut short may end in this many zeros by chance. */
    enum { FEW_ZEROS = 8 };
    z_stream *zlib = &line_reader->zlib;
    bool gzip = line_reader->format == GZIP;
    if (is_json_so_far(line_reader->text.at + line_reader->verified,
                       line_reader->text.len - line_reader->verified))
        accept_all_text(line_reader);
    else
        stop_at_damage(line_reader, "the compressed data is damaged", "it decodes to no JSON");
    /* The withheld zeros may be the end of the gzip trailer. No text from them is accepted. */
    zlib->next_in = line_reader->input + line_reader->input_len - line_reader->withheld;
    zlib->avail_in = (uInt)line_reader->withheld;
    int status = gzip && line_reader->withheld ? inflate_chunk(line_reader) : Z_OK;
    bool whole = status == Z_STREAM_END && !zlib->avail_in;
    if (!whole && line_reader->withheld > (gzip ? FEW_ZEROS : 0))
        stop_at_damage(line_reader, "the data is damaged", "zeros follow, as a crash leaves them");
    else if (status == Z_DATA_ERROR)
        stop_at_damage(line_reader, "the compressed data is damaged, here or earlier", zlib->msg);
    line_reader->finished = true;
}

static void drop_taken_text(struct line_reader *line_reader)
{
    if (!line_reader->taken)
        return;
    line_reader->text.len -= line_reader->taken;
    line_reader->verified -= line_reader->taken;
    line_reader->scanned -= line_reader->taken;
    memmove(line_reader->text.at, line_reader->text.at + line_reader->taken, line_reader->text.len);
    line_reader->taken = 0;
}

enum flow line_reader_next(struct line_reader *line_reader, size_t longest, const char **line,
                           size_t *len, struct error *error)
{
    for (;;) {
        *line = line_reader->text.at + line_reader->taken;
        *len = line_reader->verified - line_reader->taken;
        const char *end = memchr(*line, '\n', *len);
        if (end || *len > longest) {
            *len = end ? (size_t)(end - *line) : *len;
            line_reader->taken += *len + (end != NULL);
            return FLOW_LINE;
        }
        if (line_reader->finished) {
            *error = line_reader->damage;
            return *error->message ? FLOW_DAMAGED : FLOW_END;
        }
        drop_taken_text(line_reader);
        if (line_reader->format == GZIP &&
            (line_reader->zlib.avail_in || line_reader->output_pending))
            decode_gzip(line_reader);
        else if (line_reader->zlib.avail_in)
            copy_plain_text(line_reader);
        else if (line_reader->input_ended)
            finish_input(line_reader);
        else if (!read_input(line_reader))
            return FLOW_WAIT;
    }
}

double line_reader_progress(const struct line_reader *line_reader)
{
    return line_reader->size < 0
               ? NAN
               : (double)lseek(line_reader->fd, 0, SEEK_CUR) / (double)(line_reader->size + 1);
}

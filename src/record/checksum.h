/* The checksums inside a recording. Gzip has only one, at the end of the file, which cannot say
 * where damage begins and is missing if the recorder was killed.
 *
 * The last line before each flush ends in `,"crc":"89abcdef"}`: the CRC-32 of all the text before
 * that comma. They count only if the gzip header has the comment below, which is lost when a
 * recording is edited and compressed again. */
#pragma once

#define CHECKSUM_COMMENT "threadtop crc"
#define CHECKSUM_KEY ",\"crc\":\""
#define CHECKSUM_FORMAT CHECKSUM_KEY "%08lx\"}\n"

enum {
    CHECKSUM_LEN = sizeof CHECKSUM_KEY "89abcdef\"}\n" - 1,
    GZIP_WINDOW_BITS = 15 + 16, /* zlib's code for the largest window, in gzip framing */
};

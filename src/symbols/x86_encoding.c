#include "x86_encoding.h"

enum { LONGEST = 15, REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, SP = 4, NO_BASE = 5 };

/* What follows each opcode, sixteen opcodes a line:
 *   .  nothing                  m  ModRM                  p  it is a prefix
 *   b  an 8-bit immediate       B  ModRM and the same     x  invalid, or an escape
 *   z  a 16- or 32-bit one      Z  ModRM and the same     o  an address
 *   v  one of up to 64 bits     w  a 16-bit one           e  three bytes
 *   g  ModRM, and an immediate if the instruction is `test` */
static const char one_byte_forms[] = "mmmmbz..mmmmbz.x"
                                     "mmmmbz..mmmmbz.."
                                     "mmmmbzp.mmmmbzp."
                                     "mmmmbzp.mmmmbzp."
                                     "................"
                                     "................"
                                     "..xmppppzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZBBmmmmmmmmmmmm"
                                     "..........x....."
                                     "oooo....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBw.xxBZe.w..b.."
                                     "mmmmbbx.mmmmmmmm"
                                     "bbbbbbbbzzxb...."
                                     "p.pp..gg......mm";
static const char two_byte_forms[] = "mmmmx.....x.xm.x"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmxxxxmmmmmmmm"
                                     "......x.xxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmxxmmmm"
                                     "zzzzzzzzzzzzzzzz"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBmmm...mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";

struct reader {
    const uint8_t *code;
    size_t size, at; /* `at` may pass `size`; zeros are read there */
};

static int next_byte(struct reader *reader)
{
    size_t at = reader->at++;
    return at < reader->size ? reader->code[at] : 0;
}

static int64_t next_signed(struct reader *reader, int bytes)
{
    if (!bytes)
        return 0;
    uint64_t value = 0, sign = UINT64_C(1) << (8 * bytes - 1);
    for (int i = 0; i < bytes; i++)
        value |= (uint64_t)next_byte(reader) << 8 * i;
    return (int64_t)((value ^ sign) - sign);
}

/* Returns the first byte that is not a prefix. */
static int read_prefixes(struct reader *reader, bool is_64_bit, struct x86_encoding *parts)
{
    int byte = next_byte(reader);
    for (; one_byte_forms[byte] == 'p'; byte = next_byte(reader)) {
        parts->lock |= byte == 0xf0;
        parts->repne |= byte == 0xf2;
        parts->rep |= byte == 0xf3;
        parts->operand_16 |= byte == 0x66;
    }
    if (!is_64_bit || byte >> 4 != 4)
        return byte;
    parts->rex = byte;
    return next_byte(reader);
}

/* Reads the rest of a VEX or EVEX prefix and the opcode, and returns the form. */
static char read_vector_opcode(struct reader *reader, int prefix)
{
    int first = next_byte(reader);
    int map = prefix == 0xc5 ? 1 : first & 7;
    reader->at += prefix == 0x62 ? 2 : prefix == 0xc4;
    int opcode = next_byte(reader);
    if (map == 1 && two_byte_forms[opcode] != 'x')
        return two_byte_forms[opcode];
    return map == 3 ? 'B' : 'm';
}

/* Returns the form. */
static char read_opcode(struct reader *reader, int byte, struct x86_encoding *parts)
{
    parts->opcode = X86_OTHER_MAP;
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62)
        return read_vector_opcode(reader, byte);
    if (byte != 0x0f) {
        parts->opcode = byte;
        return one_byte_forms[byte];
    }
    int second = next_byte(reader);
    if (second == 0x38 || second == 0x3a) {
        reader->at++;
        return second == 0x38 ? 'm' : 'B';
    }
    parts->opcode = X86_MAP_0F + second;
    return two_byte_forms[second];
}

static int extended(const struct x86_encoding *parts, int field, int rex_bit)
{
    return (field & 7) + (parts->rex & rex_bit ? 8 : 0);
}

static void read_modrm(struct reader *reader, struct x86_encoding *parts)
{
    int modrm = next_byte(reader), mod = modrm >> 6, base = modrm & 7;
    parts->group = modrm >> 3 & 7;
    parts->reg = extended(parts, parts->group, REX_R);
    if (mod == 3) {
        parts->rm = extended(parts, base, REX_B);
        return;
    }
    if (base == SP) {
        int sib = next_byte(reader), index = extended(parts, sib >> 3, REX_X);
        parts->address = index == SP ? 0 : REGISTER_BIT(index);
        base = sib & 7;
    }
    bool has_base = mod != 0 || base != NO_BASE;
    if (has_base)
        parts->address |= REGISTER_BIT(extended(parts, base, REX_B));
    reader->at += mod == 2 || !has_base ? 4 : mod == 1;
}

static int immediate_size(const struct x86_encoding *parts, char form, bool is_64_bit)
{
    int full = parts->operand_16 && !(parts->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'z':
    case 'Z':
        return full;
    case 'v':
        return parts->rex & REX_W ? 8 : full;
    case 'o':
        return is_64_bit ? 8 : 4;
    case 'g':
        if (parts->group > 1)
            return 0;
        return parts->opcode & 1 ? full : 1;
    default:
        return 0;
    }
}

struct x86_encoding x86_split(const uint8_t *code, size_t size, bool is_64_bit)
{
    struct reader reader = {.code = code, .size = size < LONGEST ? size : LONGEST};
    struct x86_encoding parts = {.rm = X86_NO_REGISTER};
    char form = read_opcode(&reader, read_prefixes(&reader, is_64_bit, &parts), &parts);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 'g')
        read_modrm(&reader, &parts);
    else
        parts.reg = extended(&parts, parts.opcode, REX_B);
    parts.immediate = next_signed(&reader, immediate_size(&parts, form, is_64_bit));
    parts.size = form == 'x' || form == 'p' || reader.at > reader.size ? 0 : reader.at;
    return parts;
}

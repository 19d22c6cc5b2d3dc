#include "unit.h"

#include "symbols/perf_map.h"
#include "symbols/perf_map_name.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
    int fd;
    struct perf_map *map;
    char name[PERF_MAP_NAME_SIZE];
} file;

static void begin(void)
{
    file.fd = memfd_create("map", 0);
    file.map = perf_map_new(file.fd);
}

static void append(const char *text)
{
    assert_int_equal(write(file.fd, text, strlen(text)), strlen(text));
    perf_map_update(file.map);
}

/* "" if no entry has the address. */
static const char *name_at(uint64_t address)
{
    const struct perf_map_entry *entry = perf_map_find(file.map, address);
    return entry && perf_map_read_name(file.map, entry, file.name) ? file.name : "";
}

TEST(a_perf_map_names_exactly_the_ranges_that_it_lists)
{
    begin();
    append("1000 10 first one\n0x2000 0X10\tsecond\r\n");
    assert_string_equal(name_at(0xfff), "");
    assert_string_equal(name_at(0x1000), "first one");
    assert_string_equal(name_at(0x100f), "first one");
    assert_string_equal(name_at(0x1010), "");
    assert_string_equal(name_at(0x2008), "second");
    perf_map_free(file.map);
}

TEST(a_perf_map_entry_replaces_all_that_it_overlaps)
{
    begin();
    append("1000 10 a\n1010 10 b\n1020 10 c\n");
    append("1008 10 d\n");
    assert_string_equal(name_at(0x1000), "");
    assert_string_equal(name_at(0x1010), "d");
    assert_string_equal(name_at(0x101f), "");
    assert_string_equal(name_at(0x1020), "c");
    perf_map_free(file.map);
}

TEST(a_half_written_perf_map_line_waits_for_its_end)
{
    begin();
    append("1000 10 hand");
    assert_string_equal(name_at(0x1000), "");
    append("ler\n");
    assert_string_equal(name_at(0x1000), "handler");
    perf_map_free(file.map);
}

TEST(malformed_perf_map_lines_are_skipped)
{
    begin();
    append("\n1000\n1000 10\n1000 10 \n1000 0 empty\n-1000 10 sign\n1000 1g digit\n"
           "ffffffffffffffff 2 wraps\n10000000000001000 10 wide\n3000 10 good\n");
    assert_int_equal(perf_map_entry_count(file.map), 1);
    assert_string_equal(name_at(0x3000), "good");
    perf_map_free(file.map);
}

TEST(a_long_perf_map_name_is_cut_and_a_huge_line_is_skipped)
{
    begin();
    dprintf(file.fd, "1000 10 %05000d\n2000 10 %0200000d 10 tail\n", 1, 2);
    append("3000 10 next\n");
    assert_int_equal(strlen(name_at(0x1000)), PERF_MAP_NAME_SIZE - 1);
    assert_string_equal(name_at(0x3000), "next");
    assert_int_equal(perf_map_entry_count(file.map), 2);
    perf_map_free(file.map);
}

TEST(a_rewritten_perf_map_is_read_again)
{
    begin();
    append("1000 10 old name\n");
    assert_int_equal(ftruncate(file.fd, 0), 0);
    lseek(file.fd, 0, SEEK_SET);
    append("2000 10 short\n");
    assert_string_equal(name_at(0x1000), "");
    assert_string_equal(name_at(0x2000), "short");

    lseek(file.fd, 0, SEEK_SET);
    append("3000 10 longer than before\n");
    assert_string_equal(name_at(0x2000), "");
    perf_map_update(file.map);
    assert_string_equal(name_at(0x3000), "longer than before");
    perf_map_free(file.map);
}

TEST(only_the_end_of_a_huge_perf_map_is_read)
{
    begin();
    append("1000 10 may have been replaced\n");
    lseek(file.fd, 100 * (off_t)PERF_MAP_MAX_READ, SEEK_SET);
    append("\n2000 10 latest\n");
    assert_string_equal(name_at(0x1000), "");
    assert_string_equal(name_at(0x2000), "latest");
    perf_map_free(file.map);
}

TEST(a_full_perf_map_forgets_its_oldest_entries)
{
    begin();
    FILE *stream = fdopen(dup(file.fd), "w");
    for (unsigned address = 0; address <= PERF_MAP_MAX_ENTRIES; address++)
        fprintf(stream, "%x 1 code\n", address);
    fclose(stream);
    perf_map_update(file.map);
    assert_int_equal(perf_map_entry_count(file.map), PERF_MAP_MAX_ENTRIES);
    assert_string_equal(name_at(0), "");
    assert_string_equal(name_at(1), "code");
    assert_string_equal(name_at(PERF_MAP_MAX_ENTRIES), "code");
    perf_map_free(file.map);
}

TEST(perf_map_names_become_frames_without_the_programs_data)
{
    static const struct {
        const char *name, *function, *file;
        int line;
    } cases[] = {
        {"JS:*handle /srv/app.js:12:3", "handle", "/srv/app.js", 12},
        {"LazyCompile:~handle /srv/app.js:12", "handle", "/srv/app.js", 12},
        {"JS:^get size /srv/my app/a.js:7:1", "get size", "/srv/my app/a.js", 7},
        {"JS:+ node:internal/timers:5:9", "(anonymous)", "node:internal/timers", 5},
        {"Eval:~ file:///srv/a.mjs?key=1:1:1", "(top level)", "/srv/a.mjs", 1},
        {"JS:~run evalmachine.<anonymous>:2:4", "run", "evalmachine.<anonymous>", 2},
        {"JS:~evaluated :1:13", "evaluated", "", 0},
        {"JS:~f data:text/javascript,let key = 1 /2:1:9", "f", "data:", 1},
        {"JS:", "(anonymous)", "", 0},
        {"RegExp:card (\\d+)", "[RegExp]", "", 0},
        {"RegExp.> src: 'card' flags: ''", "[RegExp]", "", 0},
        {"void [App] App.Program::Main()", "void [App] App.Program::Main()", "", 0},
    };
    ARRAY_EACH (row, cases) {
        char *name = mem_strdup(row->name);
        struct frame frame = perf_map_name_to_frame(name);
        assert_string_equal(frame.function, row->function);
        assert_string_equal(frame.file ? frame.file : "", row->file);
        assert_int_equal(frame.line, row->line);
        free(name);
    }
}

#include "g.h"

enum {
    MAX_GAP = 2048, /* copying this much costs about as much as another system call */
    MAX_RUN_BYTES = 16 << 10,
};

/* Values of g.atomicstatus. The others are those of a g that is not in use. */
enum {
    STATUS_RUNNABLE = 1,
    STATUS_RUNNING = 2,
    STATUS_SYSCALL = 3,
    STATUS_WAITING = 4,
    STATUS_COPYING_STACK = 8,
    STATUS_PREEMPTED = 9,
    STATUS_LEAKED = 10,
    STATUS_SCAN_BIT = 0x1000,
};

static bool decode_status(uint32_t status, enum goroutine_state *state)
{
    switch (status & ~(uint32_t)STATUS_SCAN_BIT) {
    case STATUS_RUNNABLE:
    case STATUS_PREEMPTED:
        *state = GOROUTINE_RUNNABLE;
        return true;
    case STATUS_RUNNING:
    case STATUS_COPYING_STACK:
        *state = GOROUTINE_RUNNING;
        return true;
    case STATUS_SYSCALL:
        *state = GOROUTINE_IN_SYSCALL;
        return true;
    case STATUS_WAITING:
    case STATUS_LEAKED:
        *state = GOROUTINE_WAITING;
        return true;
    default:
        return false;
    }
}

static void decode(const struct go_layout *layout, struct go_bytes bytes, struct go_g *g)
{
    *g = (struct go_g){.address = g->address};
    struct go_bytes sched = go_bytes_from(bytes, layout->g.sched);
    if (bytes.size < layout->g.extent || go_u64(sched, layout->gobuf.g) != g->address ||
        !decode_status(go_u32(bytes, layout->g.atomicstatus), &g->state))
        return;
    g->alive = true;
    g->reason = g->state == GOROUTINE_WAITING ? go_u8(bytes, layout->g.waitreason) : 0;
    g->runs = go_u8(bytes, layout->g.tracking_seq);
    g->id = go_u64(bytes, layout->g.goid);
    g->start_pc = go_u64(bytes, layout->g.startpc);
    g->m = go_u64(bytes, layout->g.m);
    g->sudog = go_u64(bytes, layout->g.waiting);
    g->stack = (struct go_range){.start = go_u64(bytes, layout->g.stack),
                                 .end = go_u64(bytes, layout->g.stack + GO_WORD)};
    g->saved = (struct go_position){.pc = go_u64(sched, layout->gobuf.pc),
                                    .sp = go_u64(sched, layout->gobuf.sp),
                                    .lr = layout->gobuf.lr ? go_u64(sched, layout->gobuf.lr) : 0,
                                    .kind = GO_PC_SAVED};
    g->position = g->saved;
    if (g->state == GOROUTINE_IN_SYSCALL) {
        g->position.pc = go_u64(bytes, layout->g.syscallpc);
        g->position.sp = go_u64(bytes, layout->g.syscallsp);
        g->position.lr = 0;
    }
}

uint64_t go_g_signature(const struct go_g *g)
{
    uint64_t hash = hash_number(g->start_pc, (uint64_t)g->state << 8 | g->reason);
    return hash_number(hash, g->stack.end - g->position.sp);
}

/* An insertion sort, since they are mostly in order already. */
static void sort_by_address(struct go_g **gs, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct go_g *g = gs[i];
        size_t place = i;
        for (; place && gs[place - 1]->address > g->address; place--)
            gs[place] = gs[place - 1];
        gs[place] = g;
    }
}

void go_g_read(const struct go_program *program, struct go_g *gs, size_t count)
{
    struct go_g *sorted[GO_BATCH];
    for (size_t i = 0; i < count; i++)
        sorted[i] = &gs[i];
    sort_by_address(sorted, count);

    size_t extent = program->layout.g.extent;
    uint8_t buffer[MAX_RUN_BYTES];
    for (size_t first = 0, end; first < count; first = end) {
        uint64_t start = sorted[first]->address;
        end = first + 1;
        while (end < count && sorted[end]->address - sorted[end - 1]->address <= extent + MAX_GAP &&
               sorted[end]->address - start <= sizeof buffer - extent)
            end++;
        size_t size = sorted[end - 1]->address - start + extent;
        struct go_bytes run = {.at = buffer,
                               .size = memory_read(&program->host->memory, start, buffer, size)};
        for (size_t i = first; i < end; i++)
            decode(&program->layout, go_bytes_from(run, sorted[i]->address - start), sorted[i]);
    }
}
